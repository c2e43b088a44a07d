"""What a judge is shown of an agent's work: its changes, documents, images and tool calls."""

import asyncio
import json
from collections.abc import Mapping, Sequence

from benchmaker.grading.grader import GraderFault
from benchmaker.grading.judges import Shown
from benchmaker.grading.tool_checks import loads_a_skill
from benchmaker.grading.trial_files import TrialFiles, changes_in, text_of
from benchmaker.spec.attachments import is_image, redrawn
from benchmaker.spec.documents import READERS, suffix_of
from benchmaker.spec.task import Task
from benchmaker.subjects.base import Answer, ToolCall

# Each statement pays for all of it again.
MAX_CHARACTERS = 200_000  # of the diff, of all documents, and of all tool calls
MAX_CALL = 2000
MAX_IMAGES = 10
MAX_FILES = 50


async def work_shown(answer: Answer, sees_images: bool) -> Shown:
    shown = Shown()
    if answer.files.packed:
        shown.add("changes to files", answer.files.diff or "No file was changed.", MAX_CHARACTERS)
        changes = await asyncio.to_thread(changes_in, answer.files.packed)
        beyond_the_diff = {
            path: file.content
            for path, file in changes.items()
            if file and file.kind != "link" and _is_beyond_a_diff(path, file.content)
        }
        await _add_files(shown, beyond_the_diff, sees_images)
    # Loading a skill would tell the judge which arm this is.
    calls = [call for call in answer.tool_calls or () if not loads_a_skill(call)]
    names = {call.name for call in answer.tool_calls or ()}
    if not answer.files.packed and names == {"Skill", "Read"}:  # a chat model reads nothing else
        calls = []
    if calls or (answer.files.packed and answer.tool_calls is not None):
        shown.add("tool calls", _listed(calls) or "No tool was called.", MAX_CHARACTERS)
    return shown


async def file_shown(task: Task, answer: Answer, pattern: str, sees_images: bool) -> Shown | None:
    """For a statement about a `file`. None where there is nothing in it to judge."""
    found = await asyncio.to_thread(lambda: TrialFiles(task, answer).read(pattern))
    if not await _add_files(shown := Shown(), found, sees_images):
        if shown.withheld:
            raise GraderFault(f"the judge cannot be shown {shown.withheld[0]}")
        return None
    return shown


def _is_beyond_a_diff(path: str, content: bytes) -> bool:
    return is_image(path) or suffix_of(path) in READERS or b"\0" in content[:8000]


async def _add_files(shown: Shown, files: Mapping[str, bytes], sees_images: bool) -> int:
    """Returns how many had something to show. A damaged one is the subject's failure."""
    count, paths = 0, sorted(files, key=lambda path: (suffix_of(path) not in READERS, path))
    for path in paths[:MAX_FILES]:
        content, damaged = files[path], "[It is damaged, and cannot be opened.]"
        shown.has_documents = True
        if not is_image(path):
            text = await text_of(path, content)
            if text is None and suffix_of(path) not in READERS:
                shown.withheld.append(f"{path}, a kind of file that cannot be read as text")
            elif text == "" and suffix_of(path) == ".pdf" and b"/Image" in content:
                shown.withheld.append(f"{path}, which holds pictures and no text")
            else:
                room = MAX_CHARACTERS // min(len(paths), 10)
                shown.add(f"text of {path}", damaged if text is None else text, room)
                count += bool(text and text.strip())
                if suffix_of(path) in READERS and text is not None:
                    shown.withheld.append(f"the look of {path}: layout, colours, charts, pictures")
        elif not (image := await asyncio.to_thread(redrawn, content)):
            shown.add(f"image {path}", damaged)
        elif not sees_images or len(shown.images) >= MAX_IMAGES:
            why = "one image too many" if sees_images else "an image, which needs a hosted judge"
            shown.withheld.append(f"{path}, {why}")
        else:
            shown.images.append(image)
            shown.add(f"image {path}", "[It comes with this message. The images are in order.]")
            count += 1
    shown.withheld += [f"{len(paths) - MAX_FILES} more files"] if len(paths) > MAX_FILES else []
    if not count:
        shown.withheld[:] = [one for one in shown.withheld if not one.startswith("the look of ")]
    return count


def _listed(calls: Sequence[ToolCall]) -> str:
    def line(number: int, call: ToolCall) -> str:
        given = json.dumps(call.input, ensure_ascii=False)
        cut = given[:MAX_CALL] + (" [shortened]" if len(given) > MAX_CALL else "")
        return f"{number}. {json.dumps(call.name)} {cut}" + (" (it failed)" if call.failed else "")

    return "\n".join(line(*one) for one in enumerate(calls, 1))
