"""Uploads an exported Space to the Hugging Face Hub."""

import re

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, SpaceHardware, get_token
from huggingface_hub.errors import HfHubHTTPError

from ipcqa_core.errors import IpcqaError, UsageError
from ipcqa_core.spaces.export import CARD_PICTURE, MANIFEST, space_files
from ipcqa_core.ui.offer import OFFER_FILE, Offer

EXPORTED_FOLDERS = ("ipcqa_core/", "ipcqa_assets/", "models/", "examples/", "data/")
EXPORTED_FILES = {"app.py", "requirements.txt", OFFER_FILE, "index.html", CARD_PICTURE}
STARTER_FILES = {".gitattributes", "README.md", "index.html", "style.css"}  # what the Hub puts in a new Space
LOG_IN = "Run `hf auth login`, or set HF_TOKEN, with a token that may write."


def publish(
    name: str, offer: Offer, static: bool, zero_gpu: bool, private: bool, dry_run: bool, force: bool
) -> list[str]:
    """Returns lines to print."""
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name):
        raise UsageError(f'"{name}" is not a Space\'s name. Write it as USER/NAME.')
    if static and zero_gpu:
        raise UsageError("A static Space runs on no hardware. Pass --static or --zero-gpu, not both.")
    if not dry_run and not get_token():
        raise UsageError(f"There is no Hugging Face token. {LOG_IN}")
    files = space_files(offer, static)
    if dry_run:
        return [
            *(f"{len(files[path]):>10,}  {path}" for path in sorted(files)),
            f"Would upload these {len(files)} files to {name}.",
        ]
    api = HfApi()
    try:
        present = _create(api, name, static, zero_gpu, private)
        if MANIFEST not in present and present - STARTER_FILES and not force:
            raise UsageError(f"The Space {name} exists, and is not ipcqa's. Choose another name, or pass --force.")
        # A model or a picture that is no longer exported must not stay public.
        dropped = present - files.keys() if MANIFEST in present else set()
        stale = [path for path in dropped if path in EXPORTED_FILES or path.startswith(EXPORTED_FOLDERS)]
        added = [CommitOperationAdd(path, content) for path, content in files.items()]
        api.create_commit(
            name, [*map(CommitOperationDelete, stale), *added], commit_message="Publish ipcqa", repo_type="space"
        )
    except IpcqaError:
        raise
    except Exception as error:  # the client passes on the errors of its HTTP library and its uploader
        raise IpcqaError(_explain(error, name, static, zero_gpu)) from error
    return [f"Published {len(files)} files: {api.endpoint}/spaces/{name}"]


def _create(api: HfApi, name: str, static: bool, zero_gpu: bool, private: bool) -> set[str]:
    """The files that the Space already had."""
    try:
        sdk, hardware = "static" if static else "gradio", SpaceHardware.ZERO_A10G if zero_gpu else None
        api.create_repo(name, repo_type="space", space_sdk=sdk, space_hardware=hardware, private=private or None)
    except HfHubHTTPError as error:
        # A plan that may not create another Space may still update one that it has.
        status = error.response.status_code
        if status != 409 and not (status in (402, 403) and api.repo_exists(name, repo_type="space")):
            raise
        if private and not api.space_info(name).private:
            raise UsageError(
                f"The Space {name} exists and is public. Make it private in its settings first."
            ) from error
        return set(api.list_repo_files(name, repo_type="space"))
    return set()


def _explain(error: Exception, name: str, static: bool, zero_gpu: bool) -> str:
    if not isinstance(error, HfHubHTTPError):
        return f"The upload to the Hub failed: {error}. Check the network, and run the command again."
    status, said = error.response.status_code, f"The Hub said: {error.server_message or error.response.status_code}"
    if status == 401:
        return f"The Hub refused the token. {LOG_IN}"
    if status not in (402, 403):
        return f"The upload to {name} failed. {said}"
    free = "pass --zero-gpu (free for a verified account older than 30 days), " * (not zero_gpu)
    plan = "" if static else f"If your plan cannot host it, {free}pass --static (always free), or upgrade the plan. "
    return f"The Hub refused the Space {name}. {plan}Check that the token may write to {name.split('/')[0]}. {said}"
