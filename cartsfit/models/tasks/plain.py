"""Any table of choices: `response` with or without a `stimulus`, or else just `correct`."""

import numpy as np

from cartsfit.errors import InputError
from cartsfit.models.tasks.base import CORRECT, Codes, Task
from cartsfit.trials import Column, Person, Source
from cartsfit.trials.records import some_of
from cartsfit.trials.spelling import value_key


class PlainTask(Task):
    def __init__(self, source: Source, responses: tuple[str, ...] | None, planned: bool) -> None:
        """`stimulus` names the correct response if all its labels are responses. Else it is any column."""
        stimuli = source.distinct("stimulus") if source.has("stimulus") else ()
        self.by_accuracy = not (responses or source.has("response") or (planned and stimuli))
        if self.by_accuracy:
            if not (planned or source.has("correct")):
                raise InputError(f"{source.missing('response')}. A column 'correct' would do in its place")
            return
        given = source.distinct("response") if source.has("response") else stimuli
        self.responses = responses or given
        called, known = set(map(value_key, stimuli)), set(map(value_key, self.responses))
        if called and called <= known:
            self.columns = (Column("stimulus", nullable=True, levels=self.responses),)
            if not responses and len(called) > 1 and called < known:
                stray = [repr(label) for label in given if value_key(label) not in called]
                raise InputError(
                    f"no stimulus calls for the response {some_of(stray)}. If it means that there was none,"
                    " data.values can empty it; if it is a real choice, list them all in options.responses"
                )

    def calls(self, person: Person) -> dict[str, Codes]:
        if self.by_accuracy:
            return {"matches": np.full(len(person.rows), CORRECT)}
        return {"matches": person.columns["stimulus"]} if self.columns else {}
