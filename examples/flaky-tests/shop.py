"""Stock, prices and labels for a small shop. Money is in cents."""

from dataclasses import dataclass, field

FREE_SHIPPING_FROM = 5000
SHIPPING = 495


class OutOfStock(Exception):
    pass


@dataclass
class Product:
    name: str
    price: int
    tags: set[str] = field(default_factory=set)


class Warehouse:
    def __init__(self) -> None:
        self._stock: dict[str, int] = {}

    def receive(self, name: str, count: int) -> None:
        self._stock[name] = self.available(name) + count

    def available(self, name: str) -> int:
        return self._stock.get(name, 0)

    def ship(self, name: str, count: int) -> None:
        if count > self.available(name):
            raise OutOfStock(name)
        self._stock[name] -= count


def total(products: list[Product]) -> int:
    goods = sum(product.price for product in products)
    return goods if goods >= FREE_SHIPPING_FROM else goods + SHIPPING


def discounted(product: Product, percent: int) -> int:
    """A fraction of a cent goes to the customer."""
    return product.price * (100 - percent) // 100


def shared_tags(first: Product, second: Product) -> list[str]:
    return list(first.tags & second.tags)


def label(product: Product) -> str:
    return f"{product.name}: ${product.price // 100}.{product.price % 100:02}"
