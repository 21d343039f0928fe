from random import Random

import logdiff
from benchmarks.random_models import generate_forest_fire_model, mutate_model
from logdiff.automata import Automaton

MARKUP = "</script><img src=x onerror=alert(1)>"


def open_comparison_page(visit, directory, reference, subject):
    logdiff.compare(reference, subject).write_report(directory / "page.html")
    page = visit(directory / "page.html")
    page.wait_for_selector("#drawing svg")
    return page


def test_comparison_page_for_text_editors_draws_overlay(visit, tmp_path, cases):
    editors = [cases / f"text-editor/{name}.dot" for name in ("reference", "subject")]
    page = open_comparison_page(visit, tmp_path, *editors)
    drawn = [page.locator(f".transition.{kind}").count() for kind in ("match", "skipped", "added")]
    assert drawn == [5, 1, 2]
    assert page.locator(".state.added text").text_content() == "G"


def test_comparison_page_with_markup_in_names_escapes_it(visit, tmp_path):
    reference = Automaton.of([(MARKUP, MARKUP, 1)], MARKUP)
    page = open_comparison_page(visit, tmp_path, reference, Automaton.of([(0, "other", 1)], 0))
    assert page.locator("img").count() == 0
    assert MARKUP in page.locator(".points").inner_text()


def test_comparison_page_for_large_diff_splits_drawing(visit, tmp_path):
    model = generate_forest_fire_model(400, 100, Random(1))
    page = open_comparison_page(
        visit, tmp_path, model, mutate_model(model, 40, Random(2)).automaton
    )
    assert page.locator("#part option").count() > 3
    page.select_option("#part", index=2)
    assert page.locator(".transition:is(.added, .skipped)").count() >= 8
    assert page.locator(".transition").count() < 150
