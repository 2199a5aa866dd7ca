"""The explorer without a browser: controls are set only to what they offer, while they show."""

import orjson

from benchmarks.timing import page_request
from layerscope.model.view import View, parameters_of
from layerscope.web.explorer.content import page
from layerscope.web.explorer.controls import SECTIONS
from layerscope.web.explorer.visit import Browser, answer


def answered(client, query):
    client.get("/api/studies")  # Unlike the explorer, this waits for every file.
    return client.post("/_dash-update-component", json=page_request(query)).json["response"]


class Visit:
    def __init__(self, client, query):
        client.get("/api/studies")
        self.site = client.application.extensions["layerscope"]
        self.search, self.shown, self.gestures = f"?{query}", None, []
        self.turn({})

    def turn(self, values):
        held = self.shown["values"] if self.shown else {}
        browser = Browser(self.search, "light", held | values, set(SECTIONS), self.gestures)
        self.changes = answer(self.site, browser, self.shown)
        self.shown = self.changes["shown"]["data"]
        self.search = self.shown["search"]

    @property
    def page(self):
        return page(self.site.workspace, "", self.shown["base"], "light")

    @property
    def controls(self):
        return {control.name: control for control in self.page.controls if not control.is_hidden}

    @property
    def asked(self):
        return View.parse(self.search)

    def set(self, name, value):
        control = self.controls[name]
        if control.shape != "text":
            assert set(value if isinstance(value, list) else [value]) <= {
                *dict(control.options),
                None,
            }
        self.turn({name: value})

    def press(self, action, **data):
        self.gestures.append({"action": action, "n": len(self.gestures) + 1, **data})
        self.turn({})

    def show(self, kind):
        """Presses the button for that chart."""
        tabs = orjson.loads(self.page.parts["kinds"].props["children"])
        offered = [tab["props"]["data-fields"] for tab in tabs]
        self.press("set", fields=next(f for f in offered if ("kind", kind) in parameters_of(f)))
