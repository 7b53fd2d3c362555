import json
import re

import pytest
from playwright.sync_api import expect

from afterwit.testing import ScriptedModel
from tests.support.browser import PHONE
from tests.support.waiting import eventually
from tests.tutor.samples import BIOLOGY, GEOLOGY, pdf

pytestmark = pytest.mark.browser


def click(page, name, role="button"):
    page.get_by_role(role, name=name).first.click()


def choose_file(page, button, name, content):
    with page.expect_file_chooser() as chooser:
        click(page, button)
    chooser.value.set_files({"name": name, "mimeType": "text/plain", "buffer": content})


def type_in(page, label, text):
    page.get_by_label(label).fill(text)
    page.keyboard.press("Enter")


def close_panel(page):
    page.keyboard.press("Escape")
    eventually(lambda: page.evaluate("history.state") is None)


@pytest.mark.long
@pytest.mark.real_model
def test_upload_ask_cite_test_and_review_with_the_local_model(open_web, open_page):
    web = open_web(model="local", embedder="local", live=True, background=True)
    page = open_page(web, "/#/books")
    choose_file(page, "Add a book", "geology.md", GEOLOGY.encode())
    expect(page.get_by_text("Ready")).to_be_visible()
    click(page, "geology", "link")

    type_in(page, "Ask about this book", "What is a moraine?")
    expect(page.get_by_text("Cited passages")).to_be_visible(timeout=150_000)
    conversation = page.url
    page.locator(".books-answer .cite").first.click()
    expect(page.get_by_role("dialog", name="Glaciers").locator(".marked")).to_contain_text(
        "moraine"
    )
    close_panel(page)

    click(page, "Self-test", "link")
    click(page, "Start the self-test")
    type_in(page, "Your answer", "puddle")
    expect(page.get_by_text("Not quite")).to_be_visible()
    expect(page.locator(".books-solution")).to_have_count(0)
    type_in(page, "Your answer", "puddle")
    expect(page.locator(".books-solution")).to_contain_text("delta")

    click(page, "Cards 1", "link")
    click(page, "Show the answer")
    click(page, "Good")
    expect(page.get_by_text("Nothing is due today")).to_be_visible()

    other = open_page(web, conversation, name="bob")
    expect(other.get_by_text("This book is not on your shelf")).to_be_visible()
    click(other, "All books", "link")
    expect(other.get_by_text("Add your first book")).to_be_visible()


def test_teach_outline_replace_share_and_delete(open_web, open_page):
    web = open_web(model=ScriptedModel("Hot rock [cite:1]."), live=True, background=True)
    page = open_page(web, "/#/books")
    choose_file(page, "Add a book", "empty.txt", b"")
    expect(page.get_by_text("empty.txt is empty.")).to_be_visible()
    choose_file(page, "Add a book", "<b>rocks.md", GEOLOGY.encode())
    click(page, "<b>rocks", "link")
    type_in(page, "Ask about this book", "What is lava?")
    click(page, "Teach the tutor")
    type_in(page, "In your own words", "Use a recipe as the example")
    expect(page.get_by_text("Noted for this book")).to_be_visible()
    click(page, "Outline")
    page.get_by_role("dialog").get_by_role("button", name="Outline").click()
    expect(page.get_by_text("Following: Use a recipe")).to_be_visible()

    click(page, "More")
    choose_file(page, "Upload a new edition", "b.md", GEOLOGY.replace("lava", "magma").encode())
    expect(page.get_by_text("1 citation will no longer open.")).to_be_visible()
    click(page, "Go on")
    expect(page.locator(".books-answer .books-gone")).to_have_count(1)

    click(page, "More")
    click(page, "Share with a class")
    click(page, "Create a link")
    link = page.get_by_label("Link", exact=True).input_value()
    page.keyboard.press("Escape")
    reader = open_page(web, link, name="bob")
    click(reader, "Read", "link")
    expect(reader.locator(".books-passage").first).to_contain_text("A river drops its load")
    expect(reader.get_by_text("What is lava?")).to_have_count(0)

    click(page, "More")
    page.locator(".menu").get_by_role("button", name="Delete").click()
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.get_by_text("Add your first book")).to_be_visible()


def test_in_chinese_on_a_phone_with_no_model(open_web, open_page):
    web = open_web(embedder="none", live=True, background=True)
    page = open_page(web, "/#/books", locale="zh-CN", **PHONE)
    choose_file(page, "添加书籍", "scan.pdf", pdf([]))
    expect(page.locator(".problem")).to_contain_text("像是扫描件")
    choose_file(page, "添加书籍", "生物学.txt", f"编者的话。\n\n{BIOLOGY}".encode("gbk"))
    click(page, "生物学", "link")
    expect(page.get_by_label("章节").locator("option").nth(1)).to_have_text("卷首")
    type_in(page, "就这本书提问", "什么是光合作用")
    expect(page.locator(".books-source").first).to_contain_text("第二章 光合作用")
    expect(page.get_by_text("仅关键词检索").first).to_be_visible()
    click(page, "计划", "link")
    click(page, "制定计划")
    type_in(page, "完成日期", page.get_by_label("完成日期").get_attribute("min"))
    expect(page.locator(".books-chapters .badge")).to_have_text([re.compile("今天")] * 2)


def test_a_pdfs_page_judging_an_answer_and_a_bad_new_edition(open_web, open_page):
    web = open_web(embedder="none", live=True, background=True)
    page = open_page(web, "/#/books")
    text = "The ridge of stones that a glacier leaves at its end is called a moraine."
    content = pdf(f"BT /F1 11 Tf 72 700 Td ({text}) Tj ET 100 500 m 200 600 l 300 500 l h S")
    drop = """(shelf, bytes) => {
        const dataTransfer = new DataTransfer();
        for (const name of ["talk.doc", "ice.pdf"])
            dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
        dataTransfer.items.add(new File(["Lava is hot."], "fire.txt"));
        shelf.dispatchEvent(new DragEvent("drop", { dataTransfer }));
    }"""
    page.locator(".books-shelf").evaluate(drop, [*content])
    expect(page.get_by_text("talk.doc is not Markdown")).to_be_visible()
    expect(page.locator(".books-card")).to_have_count(2)
    click(page, "ice", "link")

    click(page, "Read", "link")
    expect(page.get_by_text("A figure here was not read.")).to_be_visible()
    type_in(page, "Search this book", '"ridge of cheese"')
    expect(page.get_by_text("No passage has that phrase")).to_be_visible()
    click(page, "Show the page")
    expect(page.get_by_role("img", name="p. 1")).not_to_have_js_property("naturalWidth", 0)
    close_panel(page)

    click(page, "Self-test", "link")
    click(page, "Start the self-test")
    type_in(page, "Your answer", "morraine")
    click(page, "Mine is wrong")
    expect(page.get_by_text("Missed")).to_be_visible()
    click(page, "Dispute the grade")
    click(page, "Mine is right")
    expect(page.locator(".books-quiz .badge")).to_have_text("Right")

    click(page, "More")
    choose_file(page, "Upload a new edition", "scan.pdf", pdf([]))
    expect(page.get_by_text("it looks scanned")).to_be_visible()


def test_a_students_evening_on_a_phone(open_web, open_page):
    formula = " + ".join(f"x_{n}" for n in range(30))
    question = {"question": "What is left?", "answer": "A ridge", "quote": "ridge of stones"}

    def reply(messages):
        if "Grade a student" in (asked := str(messages)):
            return json.dumps({"verdict": "partly", "feedback": "Think of $h^2$."})
        if "self-test question" in asked:
            return json.dumps(question | {"hint": "Use $ F = m a $."})
        return f"So ${formula}$ and $\\cancel{{y}}$ [cite:1]."

    web = open_web(model=ScriptedModel(reply), embedder="none", live=True, background=True)
    page = open_page(web, "/#/books", **PHONE)
    for _ in range(2):
        choose_file(page, "Add a book", "geology.md", GEOLOGY.encode())
        expect(page.get_by_role("link", name="geology")).to_be_visible()
    expect(page.get_by_text("geology.md is already on your shelf")).to_be_visible()
    click(page, "geology", "link")
    click(page, "Explain")
    page.get_by_role("dialog").get_by_role("button", name="Explain").click()
    expect(page.get_by_text("Cited passages")).to_be_visible()
    expect(page.get_by_label("Chapter")).to_have_value("")

    page.get_by_label("Chapter").select_option(label="Rivers")
    page.get_by_label("Ask about this book").fill("What is a moraine?")
    click(page, "Send")
    expect(page.get_by_text("Asked of: Rivers")).to_be_visible()
    expect(page.get_by_text("That is not in this chapter")).to_be_visible()
    expect(page.get_by_text("Cited passages")).to_have_count(2)
    assert page.locator(".books-scroller").evaluate("one => one.scrollWidth <= one.clientWidth")
    page.locator(".books-answer .cite").last.click()
    expect(page.get_by_role("dialog", name="Glaciers")).to_be_visible()
    page.go_back()
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(page.get_by_text("Asked of: Rivers")).to_be_visible()

    click(page, "Self-test", "link")
    page.get_by_label("Chapter").select_option(label="Glaciers")
    click(page, "Start the self-test")
    type_in(page, "Your answer", "rubble")
    expect(page.get_by_text("Partly right. Try once more.")).to_be_visible()
    click(page, "Plan", "link")
    click(page, "Self-test", "link")
    expect(page.get_by_text("You left this self-test unfinished.")).to_be_visible()
    expect(page.locator(".books-quiz .notice math")).to_have_count(2)
    click(page, "Start a new one", "link")
    expect(page.get_by_text("Test yourself on a chapter")).to_be_visible()
