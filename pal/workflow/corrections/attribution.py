"""Whose work a correction is, and what it is filed as."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from pal.errors import PalError, listed
from pal.project import annotators, ids
from pal.project.contents import Contents
from pal.project.events import Part
from pal.project.people import FIRST_USERS, is_impersonal
from pal.workflow.corrections.digests import PastImports
from pal.workflow.corrections.marks import Correction


class Attribution:
    """The first version of a batch or document has its name. Others add their annotator's."""

    def __init__(
        self,
        contents: Contents,
        corrections: Sequence[Correction],
        given: str | None,
        replacing: bool,
    ) -> None:
        self.ledger = contents.ledger
        self._project = contents.project
        self._is_apart = bool(self._project.settings.annotators_apart)
        self._is_clone = self._project.is_clone
        self._authors: dict[str, set[str]] = defaultdict(set)  # by file
        for judgement in self.ledger.standing.values():
            self._authors[judgement.file].add(judgement.annotator)
        self._known = [*self.ledger.annotators, *contents.project.settings.annotators_apart]
        self._in_files = list(
            dict.fromkeys(
                correction.annotator for correction in corrections if correction.annotator
            )
        )
        if given and len(self._in_files) > 1:
            raise PalError(
                f"That has the work of {listed(self._in_files)}, so --annotator cannot name it. "
                "Leave it out, and each keeps their name."
            )
        self._given = given
        texts = {ids.stem(item.ref.id) for c in corrections for item in c.items if item.ref}
        self._as_filed = {user: self.ledger.name_of(user, texts) for user in self._in_files}
        is_new = given and annotators.as_known(given, self._known) not in self._known
        self.claimants = {annotators.clean(given): None} if given and is_new and replacing else {}
        self._users: dict[str, set[str]] = defaultdict(set)  # of each batch
        self._recipients: dict[str, set[str]] = defaultdict(set)  # of each user's batches
        for correction in corrections:
            self._users[correction.name].add(correction.annotator)
            if correction.batch and (recipient := correction.batch.sent.annotator):
                self._recipients[correction.annotator].add(recipient)
        self.aliases: dict[str, str] = {}
        self._parts: dict[str, dict[str, Part]] = defaultdict(dict)  # by name, and by annotator
        for part in self.ledger.parts.values():
            self._parts[part.version_of or part.name][part.annotator] = part
        self._first: dict[str, str] = {}  # who has taken each name in this import

    def candidates(self, correction: Correction) -> list[str]:
        """Return those whose work a correction would replace, if it is not clearly theirs."""
        if correction.is_own_version or (correction.batch and correction.batch.purpose == "review"):
            return []
        parts = self._parts[correction.version_of or correction.name]
        earlier, batch = parts.get(correction.annotator), correction.batch
        expected = (batch and batch.sent.annotator) or annotators.login_name()
        is_unclear = (
            earlier
            and earlier.is_own_version
            and not correction.is_named
            and earlier.annotator != expected
        )
        return (
            [name or annotators.UNNAMED for name in parts] if len(parts) > 1 or is_unclear else []
        )

    def _name_of_user(self, correction: Correction, past: PastImports) -> str:
        """Return the name for a tool's user, or "" if the file has none.

        Work that comes again keeps its name. A batch's only user is whom it was selected for,
        unless they are known as someone else.
        """
        if not (user := correction.annotator):
            return ""
        people = self.ledger.people
        recipient = correction.batch.sent.annotator if correction.batch else ""
        name, earlier = self._as_filed[user], people.filed_as(user)
        parts = self._parts[correction.name]
        theirs = [part for author, part in parts.items() if author in (user, *earlier)]
        if same := [part for part in theirs if past.has_brought(part, correction)]:
            return same[0].annotator
        if user in parts:
            return user
        if self._users[correction.name] != {user} or self._recipients[user] != {recipient}:
            return name
        if parts:
            return recipient if recipient in earlier & parts.keys() else name
        if people.is_stated(user):
            return recipient if people.as_stated(user) == recipient else user
        if len(earlier) == 1 and user not in FIRST_USERS:
            return min(earlier)
        return user if user in self.ledger.annotators and not is_impersonal(user) else recipient

    def attribute(self, correction: Correction, past: PastImports) -> Correction:
        base, batch = correction.name, correction.batch
        parts = self._parts[base]
        user = correction.annotator
        named = self._given or self._name_of_user(correction, past)
        name = annotators.as_known(named, self._known) if named else ""
        # One user's number in an export does not show that it is anyone but who was here before.
        is_sure = bool(self._given) or len(self._in_files) > 1
        if name and all(part.is_named for part in parts.values()):
            is_sure |= any(part.is_own_version or part.annotator != name for part in parts.values())
        if parts and not is_sure:
            same = (part for part in parts.values() if past.has_brought(part, correction))
            name = next(same, parts.get(name) or next(iter(parts.values()))).annotator
        elif not name:
            name = (batch and batch.sent.annotator) or annotators.login_name()
        self._known.append(name)
        if len(self._in_files) > 1:
            self.claimants[name] = None
        if user and user != name:
            self.aliases[user] = name
        is_named = bool(named) and name.casefold() == annotators.clean(named).casefold()
        correction = replace(correction, annotator=name, is_named=is_named, is_own_version=is_sure)
        if batch and batch.purpose == "review":
            return replace(correction, is_own_version=False)
        if name in parts:
            return replace(correction, name=parts[name].name, version_of=parts[name].version_of)
        file = self._project.relative(self._project.column_file(self._project.labelled_dir, base))
        is_others = bool(batch.is_imported if batch else self._authors[file] - {name})
        is_taken = bool(parts) or (is_sure and (is_others or self._is_clone))
        if is_taken or self._is_apart or self._first.setdefault(base, name) != name:
            filed_as = f"{base}_by_{annotators.in_file_name(name)}"
            return replace(correction, name=filed_as, version_of=base)
        return correction
