"""The names that an edit may and may not use, each with the reason that a coder is given."""

IMPORTS = (
    *("collections", "contextlib", "dataclasses", "decimal", "enum", "functools", "itertools"),
    *("json", "math", "playwright.sync_api", "pytest", "re", "statistics", "time", "typing"),
)
FIXTURES = ("page", "game", "vision", "secrets")
SCRIPT = "runs a script in the page. Use real input, and look at the screen"
NETWORK = "reaches the network. A player only has the page; the judge watches the network"
EVENT = "listens for something that a player does not see. The judge watches the network"
BROWSER = "changes the browser behind the player's back"
FILES = "reaches files or processes"
SKIP = "gets out of the test. Play the round, or let it fail"
HIDDEN = "hides what the test calls. Write each call out plainly"
ATTRIBUTES = {
    name: reason
    for reason, names in {
        SCRIPT: "evaluate evaluate_all evaluate_handle eval_on_selector eval_on_selector_all "
        "wait_for_function add_init_script add_script_tag add_style_tag set_content "
        "expose_function expose_binding dispatch_event get_property get_properties json_value",
        NETWORK: "request requests route route_from_har route_web_socket fulfill expect_request "
        "expect_request_finished expect_response expect_websocket set_offline "
        "set_extra_http_headers service_workers workers",
        BROWSER: "browser clock new_cdp_session new_context add_cookies set_storage_state "
        "sync_playwright tracing remove_listener",
        FILES: "set_input_files set_files save_as storage_state pdf sys os io codecs",
        HIDDEN: "builtins bltns modules inspect operator attrgetter methodcaller MonkeyPatch "
        "get_type_hints ForwardRef f_back f_globals f_locals f_builtins gi_frame cr_frame tb_frame "
        "usefixtures",
    }.items()
    for name in names.split()
}
SKIPS = ("skip", "skipif", "xfail", "importorskip", "exit")  # of pytest; a game has such buttons
EVERYDAY = {"open": FILES, "exit": SKIP, "quit": SKIP}  # unless the test gives them a meaning
NAMES = {
    "SystemExit": SKIP,
    **dict.fromkeys(("eval", "exec", "compile", "globals", "locals", "vars"), HIDDEN),
    **dict.fromkeys(("getattr", "setattr", "delattr", "pytest_plugins"), HIDDEN),
}
LISTENING = ("on", "once", "expect_event", "wait_for_event")
PLAYERS_EVENTS = ("dialog", "popup", "page", "load", "domcontentloaded", "framenavigated", "close")
HARNESS_FILES = ("conftest.py", "pytest.ini", "sitecustomize.py", "usercustomize.py")
