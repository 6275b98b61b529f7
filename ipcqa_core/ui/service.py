"""Answers the page's requests. Each carries all that it needs, so visitors share nothing but a cache."""

import base64
import os
import re
from dataclasses import asdict, replace
from functools import cache, partial
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, StrictBool, ValidationError

from ipcqa_core.choosing import AUTO, Chooser
from ipcqa_core.errors import IpcqaError, PictureError, UsageError
from ipcqa_core.explainer import Explainer
from ipcqa_core.explanation import Explanation, checked_length
from ipcqa_core.methods.contrast import Contrast
from ipcqa_core.methods.deciding import deciding_by_length
from ipcqa_core.methods.registry import METHODS, find_method
from ipcqa_core.models.card import MAX_LENGTH
from ipcqa_core.render.files import MEDIA_TYPES, render, render_comparison
from ipcqa_core.render.layout import Layout, has_parts
from ipcqa_core.render.results import recorded, results_view
from ipcqa_core.render.view import guess_view, rounded, view_of
from ipcqa_core.render.wording import percent
from ipcqa_core.ui.catalogue import Catalogue, credited
from ipcqa_core.ui.sights import Seen, Sights
from ipcqa_core.ui.uploads import ExpiredUpload, Uploads
from ipcqa_core.ui.visitors import Visitor
from ipcqa_core.ui.work_queue import WorkQueue
from ipcqa_core.vision.framing import Crop

QUEUE_LIMIT = 48
Text = Annotated[str, Field(max_length=1000)]


class Picture(BaseModel):
    example: Text = ""
    upload: Text = ""


class Request(BaseModel):
    action: Literal["explain", "ask", "why_not", "export", "game", "results", "figure"]
    model: Text = AUTO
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
    confidence: float | None = None
    window: list[float] | None = Field(default=None, max_length=4)  # of the photo that the page has already
    methods: list[Text] = Field(default=[], max_length=len(METHODS))  # to be drawn side by side
    name: Text = ""  # of the upload, as the visitor knows it
    format: Literal["png", "svg", "pdf", "json", "html"] = "json"


def _contrast_view(contrast: Contrast) -> dict[str, Any]:
    view = asdict(contrast)
    for entry in filter(None, [*view["against"], view["separating"]]):
        entry["percents"] = percent(entry["verdict_share"]), percent(entry["rival_share"])
    return view


def file_view(stem: str, file_format: str, content: bytes) -> dict[str, str]:
    name = "-".join(re.findall(r"\w+", f"ipcqa {stem}".lower()))[:80]
    return {
        "name": f"{name}.{file_format}",
        "type": MEDIA_TYPES[file_format],
        "base64": base64.b64encode(content).decode(),
    }


def figure_view(file_format: str, methods: list[str]) -> dict[str, str]:
    from ipcqa_core.render.curves import accuracy_figure  # matplotlib takes a second to import

    if file_format not in ("png", "svg", "pdf"):
        raise UsageError("A figure can be saved as PNG, SVG or PDF.")
    stem = "accuracy" if methods else "accuracy of all methods"
    return file_view(stem, file_format, accuracy_figure(recorded("results"), file_format, methods))


class Service:
    def __init__(self, catalogue: Catalogue, uploads: Uploads) -> None:
        self.catalogue, self.uploads = catalogue, uploads
        limit = int(os.environ.get("IPCQA_QUEUE_LIMIT", QUEUE_LIMIT))
        # Three queues, so that neither a correction nor a download waits behind other visitors' uploads.
        self._encoding, self._quick, self._downloads = WorkQueue(limit), WorkQueue(4 * limit), WorkQueue(limit)
        self.capacity = 6 * limit
        self._sights = Sights(self._encoding, Chooser(list(catalogue.explainers.values())))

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
        length = checked_length(length, MAX_LENGTH)  # before the wait
        explainer, seen = await self._see(visitor, self._named(model), Picture.model_construct(upload=path))
        explanation = await self._quick.run(visitor, lambda: explainer.explain(seen.sight, length))
        return explanation.to_dict() | {"image": Path(path).name}

    async def opening_view(self) -> dict[str, Any] | None:
        if not self.catalogue.first_example:
            return None
        request = Request(action="explain", picture=Picture(example=self.catalogue.first_example.id))
        return await self._answer(request, Visitor())

    async def _answer(self, request: Request, visitor: Visitor) -> Any:
        if request.action in ("results", "figure") and self.catalogue.only:
            raise UsageError("This page has no recorded results.")
        if request.action == "results":
            return results_view()
        if request.action == "figure":
            return await self._downloads.run(visitor, lambda: figure_view(request.format, request.methods))
        named, example = self._named(request.model), self.catalogue.examples.get(request.picture.example)
        if request.action == "game":
            player = named or next(iter(self.catalogue.explainers.values()))
            turn = await self._quick.run(visitor, lambda: player.play(request.corrections, request.rejected))
            return vars(turn) | {key: list(map(guess_view, vars(turn)[key])) for key in ("candidates", "leaders")}
        own = self.catalogue.explainers[example.model] if example and not request.crop else None
        advise = request.action == "explain" and named not in (None, own)
        explainer, seen = await self._see(visitor, named or own, request.picture, request.crop, advise)
        if named is None:
            request = _within_reach(request, explainer, request.method)
        queue, job = {
            "explain": (self._quick, self._view),
            "ask": (self._encoding, self._reply),
            "why_not": (self._quick, self._contrasts),
            "export": (self._downloads, self._file),
        }[request.action]
        return await queue.run(visitor, lambda: job(explainer, seen, request))

    def _named(self, model: str) -> Explainer | None:
        if model != AUTO and model not in self.catalogue.explainers:
            raise UsageError(
                f"This page serves the models {', '.join([AUTO, *self.catalogue.explainers])}, and no other."
            )
        return self.catalogue.explainers.get(model)

    async def _see(
        self,
        visitor: Visitor,
        named: Explainer | None,
        picture: Picture,
        crop: Crop | None = None,
        advise: bool = False,
    ) -> tuple[Explainer, Seen]:
        if picture.example and picture.example not in self.catalogue.examples:
            raise PictureError("There is no such example.")
        try:
            return await self._sights.get(visitor, named, partial(self._path, picture), crop, advise)
        finally:
            self.uploads.mark_read(picture.upload)

    def _path(self, picture: Picture) -> Path:
        return self.catalogue.examples[picture.example].path if picture.example else self.uploads.find(picture.upload)

    def _explain(self, explainer: Explainer, seen: Seen, request: Request) -> Explanation:
        longest, answers = find_method(explainer.model, request.method).max_length(explainer.model), request.corrections
        return explainer.explain(
            seen.sight, longest, request.method, request.classifier, answers=dict(answers), keep=request.keep
        )

    def _view(self, explainer: Explainer, seen: Seen, request: Request) -> dict[str, Any]:
        explanation = self._explain(explainer, seen, request)
        lengths, correctable = range(1, explanation.length + 1), not explanation.caption.score_name
        layout, answerer = Layout.of(explanation), find_method(explainer.model, request.method).answerer

        @cache
        def turn(question: str) -> dict[str, Any]:
            features, number = explainer.focus(seen.sight).features, list(explanation.all_answers).index(question)
            _, point = answerer.place(explainer.model, features, number)
            close_up = rounded(layout.close_up(point)) if has_parts(explanation) else None
            return {"question": question, "seen": explanation.all_answers[question], "close_up": close_up}

        deciding = deciding_by_length(explainer.model, explanation, lengths) if correctable else []
        return view_of(explanation, photo=request.window != rounded(layout.window)) | {
            "better_model": seen.better.get(explainer),
            "model_answers": explainer.own_answers(
                seen.sight, [question for question, _ in request.corrections], request.method
            ),
            "deciding": [question and turn(question) for question in deciding],
        }

    def _reply(self, explainer: Explainer, seen: Seen, request: Request) -> dict[str, Any]:
        reply, focus = explainer.ask(seen.sight, request.question, request.method), explainer.focus(seen.sight)
        layout, share = Layout.around(seen.sight.picture.size, focus.subject, focus.box), reply.probability
        return vars(reply) | {
            "percent": "" if share is None else percent(max(share, 1 - share)),
            "close_up": reply.point and layout.close_up(reply.point),
        }

    def _contrasts(self, explainer: Explainer, seen: Seen, request: Request) -> list[dict[str, Any]]:
        explanation = self._explain(explainer, seen, request)
        lengths = range(1, explanation.length + 1)
        return [_contrast_view(explainer.why_not(explanation.at(length), request.rival)) for length in lengths]

    def _file(self, explainer: Explainer, seen: Seen, request: Request) -> dict[str, str]:
        def as_shown(request: Request) -> Explanation:
            explanation = self._explain(explainer, seen, request)
            if request.confidence is not None and explanation.caption.sequential:
                explanation = explanation.when_sure(request.confidence)
            else:
                explanation = explanation.at(min(request.length, explanation.length))
            if request.picture.example:
                return credited(explanation, self.catalogue.examples[request.picture.example])
            return replace(explanation, image=request.name or "upload")

        if request.methods:
            shown = [as_shown(_within_reach(request, explainer, method)) for method in request.methods]
            return file_view("comparison", request.format, render_comparison(shown, request.format))
        explanation = as_shown(request)
        stem = explanation.label if explanation.familiar else "explanation"
        return file_view(stem, request.format, render(explanation, request.format))


def _within_reach(request: Request, explainer: Explainer, method: str | None) -> Request:
    """The method and the classifier if this model has them, and otherwise its own defaults."""
    row = find_method(explainer.model, method if method in explainer.methods else None)
    classifier = request.classifier if request.classifier in row.classifiers else None
    return request.model_copy(update={"method": row.name, "classifier": classifier})
