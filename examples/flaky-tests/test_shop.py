import random

import pytest
from shop import OutOfStock, Product, Warehouse, discounted, label, shared_tags, total

warehouse = Warehouse()


def a_product(**fields):
    name, price = random.choice(["Mug", "Kettle", "Tray"]), random.randint(300, 2900)
    return Product(**{"name": name, "price": price} | fields)


def test_deliveries_add_up():
    before = warehouse.available("mug")
    warehouse.receive("mug", 3)
    warehouse.receive("mug", 4)
    assert warehouse.available("mug") == before + 7


def test_the_last_item_can_be_shipped():
    warehouse.receive("kettle", 1)
    warehouse.ship("kettle", warehouse.available("kettle"))
    assert warehouse.available("kettle") == 0


def test_a_product_not_in_stock_has_none():
    assert warehouse.available("kettle") == 0


def test_shipping_lowers_the_stock():
    warehouse.receive("tray", 5)
    warehouse.ship("tray", 2)
    assert warehouse.available("tray") == 3


def test_more_than_the_stock_is_refused():
    warehouse.receive("kettle", 2)
    with pytest.raises(OutOfStock):
        warehouse.ship("kettle", warehouse.available("kettle") + 1)


def test_a_small_order_pays_for_shipping():
    products = [a_product(), a_product(), a_product(price=450)]
    assert total(products) == sum(product.price for product in products) + 495


def test_shipping_is_free_from_fifty_dollars():
    assert total([a_product(price=2000), a_product(price=3000)]) == 5000


def test_a_discount_rounds_down():
    assert discounted(a_product(price=999), 25) == 749


def test_shared_tags():
    mug = a_product(tags={"kitchen", "gift", "new", "ceramic"})
    kettle = a_product(tags={"kitchen", "gift", "new", "steel"})
    assert shared_tags(mug, kettle) == list({"kitchen", "gift", "new"})


def test_a_label_shows_dollars_and_cents():
    assert label(a_product(name="Mug", price=1205)) == "Mug: $12.05"
