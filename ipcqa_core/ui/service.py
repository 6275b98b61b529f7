"""Answers the page's requests. Each carries all that it needs, so visitors share nothing but a cache."""

import base64
import os
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, StrictBool, ValidationError

from ipcqa_core.choosing import Chooser
from ipcqa_core.errors import IpcqaError, PictureError, UsageError
from ipcqa_core.explainer import Explainer
from ipcqa_core.explanation import Explanation, checked_length
from ipcqa_core.methods.contrast import Contrast
from ipcqa_core.methods.registry import find_method
from ipcqa_core.models.card import MAX_LENGTH
from ipcqa_core.render.files import MEDIA_TYPES, render
from ipcqa_core.render.view import guess_view, results_view, view_of
from ipcqa_core.render.wording import percent
from ipcqa_core.ui.catalogue import Catalogue, credited
from ipcqa_core.ui.sights import Sights
from ipcqa_core.ui.uploads import ExpiredUpload, Uploads
from ipcqa_core.ui.visitors import Visitor
from ipcqa_core.ui.work_queue import WorkQueue
from ipcqa_core.vision.framing import Crop
from ipcqa_core.vision.sight import Sight

QUEUE_LIMIT = 48
Text = Annotated[str, Field(max_length=1000)]


class Picture(BaseModel):
    example: Text = ""
    upload: Text = ""


class Request(BaseModel):
    action: Literal["explain", "ask", "why_not", "export", "game", "results"]
    model: Text = ""
    picture: Picture = Picture()
    crop: Crop | None = None
    method: Text | None = None
    classifier: Text | None = None
    corrections: list[tuple[Text, StrictBool | None]] = Field(default=[], max_length=2000)
    keep: list[Text] | None = Field(default=None, max_length=MAX_LENGTH)
    rejected: list[Text] = Field(default=[], max_length=1000)
    question: Text = ""
    rival: Text = ""
    length: int = 1
    format: Literal["png", "pdf", "json", "html"] = "json"


def _contrast_view(contrast: Contrast) -> dict[str, Any]:
    view = asdict(contrast)
    for entry in filter(None, [*view["against"], view["separating"]]):
        entry["percents"] = percent(entry["verdict_share"]), percent(entry["rival_share"])
    return view


class Service:
    def __init__(self, catalogue: Catalogue, uploads: Uploads) -> None:
        self.catalogue, self.uploads = catalogue, uploads
        limit = int(os.environ.get("IPCQA_QUEUE_LIMIT", QUEUE_LIMIT))
        # Three queues, so that neither a correction nor a download waits behind other visitors' uploads.
        self._encoding, self._quick, self._downloads = WorkQueue(limit), WorkQueue(4 * limit), WorkQueue(limit)
        self.capacity = 6 * limit
        self._sights = Sights(self._encoding)

    async def respond(self, fields: Any, visitor: Visitor) -> dict[str, Any]:
        try:
            return {"result": await self._answer(Request.model_validate(fields), visitor)}
        except ValidationError as error:
            return {"error": f"The request is not valid: {error.errors()[0]['msg']}."}
        except ExpiredUpload as error:
            return {"error": str(error), "expired": True}
        except IpcqaError as error:
            return {"error": str(error)}

    async def explain_upload(self, path: str, model: str, length: Any, visitor: Visitor) -> dict[str, Any]:
        """The public API. It returns what `ipcqa explain --json` prints."""
        explainer = self._explainer(model)
        length = checked_length(length, find_method(explainer.model, None).max_length(explainer.model))
        sight = await self._sight(visitor, explainer, Picture.model_construct(upload=path), None)
        explanation = await self._quick.run(visitor, lambda: explainer.explain(sight, length))
        return explanation.to_dict() | {"image": Path(path).name}

    async def opening_view(self) -> dict[str, Any]:
        example = self.catalogue.first_example
        request = Request(action="explain", model=example.model, picture=Picture(example=example.id))
        return await self._answer(request, Visitor())

    async def _answer(self, request: Request, visitor: Visitor) -> Any:
        if request.action == "results":
            return results_view()
        explainer = self._explainer(request.model)
        if request.action == "game":
            turn = await self._quick.run(visitor, lambda: explainer.play(request.corrections, request.rejected))
            return vars(turn) | {"candidates": list(map(guess_view, turn.candidates))}
        sight = await self._sight(visitor, explainer, request.picture, request.crop)
        if request.action == "ask":
            reply = await self._encoding.run(visitor, lambda: explainer.ask(sight, request.question, request.method))
            return vars(reply) | {"percent": percent(max(reply.probability, 1 - reply.probability))}
        queue, job = {
            "explain": (self._quick, self._view),
            "why_not": (self._quick, self._contrasts),
            "export": (self._downloads, self._file),
        }[request.action]
        return await queue.run(visitor, lambda: job(explainer, sight, request))

    def _explainer(self, model: str) -> Explainer:
        if model not in self.catalogue.explainers:
            raise UsageError(f"This page serves the models {', '.join(self.catalogue.explainers)}, and no other.")
        return self.catalogue.explainers[model]

    async def _sight(self, visitor: Visitor, explainer: Explainer, picture: Picture, crop: Crop | None) -> Sight:
        if picture.example and picture.example not in self.catalogue.examples:
            raise PictureError("There is no such example.")
        try:
            return await self._sights.get(visitor, explainer, partial(self._path, picture), crop)
        finally:
            self.uploads.mark_read(picture.upload)

    def _path(self, picture: Picture) -> Path:
        return self.catalogue.examples[picture.example].path if picture.example else self.uploads.find(picture.upload)

    def _explain(self, explainer: Explainer, sight: Sight, request: Request) -> Explanation:
        longest = find_method(explainer.model, request.method).max_length(explainer.model)
        return explainer.explain(
            sight, longest, request.method, request.classifier, answers=dict(request.corrections), keep=request.keep
        )

    def _view(self, explainer: Explainer, sight: Sight, request: Request) -> dict[str, Any]:
        explanation = self._explain(explainer, sight, request)
        lengths, correctable = range(1, explanation.length + 1), not explanation.caption.score_name
        return view_of(explanation) | {
            "fitting_model": Chooser(list(self.catalogue.explainers.values())).better_than(explainer, sight),
            "model_answers": explainer.own_answers(
                sight, [question for question, _ in request.corrections], request.method
            ),
            "deciding": [explainer.deciding_question(explanation.at(n)) for n in lengths] if correctable else [],
        }

    def _contrasts(self, explainer: Explainer, sight: Sight, request: Request) -> list[dict[str, Any]]:
        explanation = self._explain(explainer, sight, request)
        lengths = range(1, explanation.length + 1)
        return [_contrast_view(explainer.why_not(explanation.at(length), request.rival)) for length in lengths]

    def _file(self, explainer: Explainer, sight: Sight, request: Request) -> dict[str, str]:
        explanation = self._explain(explainer, sight, request).at(request.length)
        if request.picture.example:
            explanation = credited(explanation, self.catalogue.examples[request.picture.example])
        content = base64.b64encode(render(explanation, request.format)).decode()
        return {"name": f"explanation.{request.format}", "type": MEDIA_TYPES[request.format], "base64": content}
