"""Messages for someone who has only a link, and so no use for a terminal's commands."""

import re

from pal.web.views import View

_COMMAND = re.compile(r"\bpal [a-z]+|(?<![\w-])--[a-z]")
_SENTENCE_END = re.compile(r"(?<=[.?])\s+|\n")
_ASK_THE_LEAD = "Ask the lead to look into it."


def without_commands(message: str, instead: str = _ASK_THE_LEAD) -> str:
    if not _COMMAND.search(message):
        return message
    kept = (part for part in _SENTENCE_END.split(message) if not _COMMAND.search(part))
    return " ".join([*kept, instead]).strip()


def for_link(reply: View) -> View:
    """Return a reply less the sentences of PAL's that name a command."""

    def cleaned(messages: list[str]) -> list[str]:
        return list(filter(None, (without_commands(message, "") for message in messages)))

    reply = reply | {k: without_commands(reply[k]) for k in ("failure", "fault") if reply.get(k)}
    if ending := reply.get("ending"):
        reply["ending"] = ending | {"steps": cleaned(ending["steps"])}
    if sections := reply.get("sections"):
        reply["sections"] = [section | {"words": cleaned(section["words"])} for section in sections]
    if starting := reply.get("starting"):
        reply["starting"] = starting | {"fault": without_commands(starting["fault"])}
    return reply
