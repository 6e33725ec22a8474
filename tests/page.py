"""Standing in for the browser, and for the process that retrains."""

from concurrent.futures import Executor, Future

from pal.web.desk import Request


class HeldWorker(Executor):
    """Runs its job only when a test says so."""

    def __init__(self):
        self.jobs = []

    def submit(self, function, *arguments):
        self.jobs.append((future := Future(), function, arguments))
        return future

    def finish(self):
        future, function, arguments = self.jobs.pop(0)
        try:
            future.set_result(function(*arguments))
        except Exception as error:
            future.set_exception(error)


class Tab:
    """A browser tab, as the desk sees it."""

    def __init__(self, desk, name="tab", mode="choose", annotator="A"):
        self.desk, self.identity = desk, {"tab": name, "annotator": annotator, "mode": mode}
        self.task = None
        self.send("look")

    def send(self, action, **details):
        details.setdefault("ticket", self.task["ticket"] if self.task else "")
        self.view = self.desk.handle(Request(**self.identity, action=action, **details))
        self.task = self.view["task"]
        return self.view

    @property
    def tokens(self):
        return tuple(self.task["tokens"])
