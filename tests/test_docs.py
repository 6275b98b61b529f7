import json
import re
from pathlib import Path

from ipcqa_assets import RESULTS
from ipcqa_train.evaluate.sections import all_sections

ROOT = Path(__file__).parents[1]
RECORDED = json.loads((RESULTS / "results.json").read_bytes())


def test_the_docs_and_the_page_show_the_recorded_results():
    sections, page = all_sections(RECORDED), (ROOT / "docs" / "results.md").read_text("utf-8")
    assert [section.title for section in sections if section.markdown() not in page] == []
    assert json.loads((RESULTS / "tables.json").read_bytes()) == [vars(section) for section in sections]


def test_the_docs_show_the_recorded_audit():
    page, audit = (ROOT / "docs" / "results.md").read_text("utf-8"), json.loads((RESULTS / "audit.json").read_bytes())
    assert [
        title for title, row in audit.items() if f"| {title} | {row['share']:.1%} | {row['of']:,} |" not in page
    ] == []


def test_the_readme_and_the_model_cards_show_them_too(explainers):
    readme = (ROOT / "README.md").read_text("utf-8")
    for name, result in RECORDED.items():
        accuracy = result["methods"]["ip-omp-conceptqa"]["accuracy"]
        figures = [
            *(accuracy[n] for n in ("3", "5", "10")),
            result["methods"]["ip-omp-conceptqa-paper"]["accuracy"]["5"],
            result["joined_probe"],
        ]
        assert " | ".join(f"{100 * figure:.1f}" for figure in figures) in readme
        for method, record in explainers[name].model.card.methods.items():
            assert next(iter(record.accuracy.values())) == list(result["methods"][method]["accuracy"].values())


def test_links_between_the_docs_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8"))
        assert [target for target in targets if not (page.parent / target).exists()] == []
