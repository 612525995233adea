"""Reports, as GitHub's Markdown renderer and an HTML5 parser read them."""

import base64
import hashlib
import json
import random
import re
import shlex
import subprocess
import unicodedata

import html5lib

TOKEN = "ghp_" + "Zq7Lm2Xv9Rt4Kb8Nw3Hs6Jd1Fg5Pc0YaEuIo"
HOSTILE = [
    "EVIL <script>alert(1)<script> <img src=x onerror=y> &lt; <!--",
    "EVIL [link](a.example.test) ![image](b.example.test) www.example.test me@example.test",
    "EVIL @someone #12 GH-34 :smile: **bold** $x$",
    "EVIL a | b || c",
    "`EVIL `` and ``` ticks`",
    "EVIL " + "`" * 100 + " @far",
]
UNSEEN = "EVIL \x1b[2J \u202e \n# title \r \\| @split \\\\| \\"
MARKDOWN_TAGS = set("h2 h3 h4 p ul li strong code br pre table thead tbody tr th td details summary blockquote".split())
HTML_TAGS = set(
    "h1 h2 h3 nav a main section dl div dt dd p b bdi code small pre span table thead tbody tr th td "
    "figure figcaption svg g title rect line text path circle".split()
)


def text_of(element):
    return "".join(element.itertext())


def parse(page):
    return html5lib.HTMLParser(strict=True, namespaceHTMLElements=False).parse(page)


def render(markdown):
    words = ["cmark-gfm", "--unsafe", "-e", "table", "-e", "autolink", "-e", "strikethrough"]
    body = subprocess.run(words, input=markdown, capture_output=True, encoding="utf-8", check=True).stdout
    return parse(f"<!DOCTYPE html><title></title>{body}")


def reports(box):
    """Both formats, checked for what holds of every report."""
    markdown, html = (box("report", "--format", name, raw=True).stdout for name in ("md", "html"))
    assert len(markdown) <= 65536 and len(html) <= 4 << 20
    for raw in markdown, html:
        assert not [c for c in set(raw.decode()) - set("\n\t") if unicodedata.category(c) in ("Cc", "Cf")]
    pages = render(markdown.decode()), parse(html.decode())
    for page, tags in zip(pages, (MARKDOWN_TAGS, HTML_TAGS)):
        assert {element.tag.rpartition("}")[2] for element in page.iterfind("body//*")} <= tags
    assert all(re.fullmatch(r"#s\d+", link.get("href")) for link in pages[1].iter("a"))
    return pages


def rows(page, *titles):
    """The rows of the table that has these columns."""
    (table,) = [table for table in page.iter("table") if set(titles) <= {text_of(th) for th in table.iter("th")}]
    return [[text_of(cell) for cell in row] for row in table.iterfind("tbody/tr")]


def outside_code(element):
    return (
        ""
        if element.tag == "code"
        else (element.text or "") + "".join(outside_code(e) + (e.tail or "") for e in element)
    )


def rewrite_journal(box, events):
    (box.directory() / "journal.jsonl").write_text("".join(json.dumps(event) + "\n" for event in events))


def test_both_formats_tell_the_session(box, sites):
    script = (
        'curl -s -H "Authorization: Bearer $KEY" https://a.example.test/; curl -s http://b.example.test/; '
        "echo two >>a.txt; echo x >>~/.bashrc; ln -s /etc z; git push; exit 3"
    )
    client = box.start(script, *sites.credential(allow=["a.example.test", "idle.example.test"], default="ask"))
    for verdict in ["allow"], ["deny", "--note", "not yet"]:
        box("answer", box.prompts()[0]["id"], *verdict)
    assert client.wait() == 3
    head = json.loads((box.directory() / "journal.head").read_text())
    pages = reports(box)
    for page in pages:
        text = text_of(page.find("body"))
        for fact in "exit 3 after", "1 medium", "allowed 1 and denied 1", "2 files, +", "1 held", head["hash"]:
            assert fact in text[: text.index("Severity")]
        assert box.changes()["z"]["digest"] in text and " one\n+two\n" in text
        assert [row[0] for row in rows(page, "Severity")] == ["medium"]
        assert [row[1:3] for row in rows(page, "Attempt") if re.match(r"run git push.*not yet", row[0])] == [
            ["user", "1"]
        ]
        assert [row[1] for row in rows(page, "Answer")] == ["allowed", "denied"]
        assert re.match("zheld: escaping-link", rows(page, "File")[0][0])
        assert ["ln -s /etc z", "exit 0"] in [row[1:3] for row in rows(page, "Command")]
        assert [row[:2] for row in rows(page, "Host")] == [["a.example.test:443", "1"], ["b.example.test:80", "1"]]
        assert rows(page, "Credential") == [["KEY", "1 time: a.example.test:443"]]
        assert ["hosts", "idle.example.test", "not used"] in rows(page, "Granted")
    style = base64.b64encode(hashlib.sha256(pages[1].find("head/style").text.encode()).digest()).decode()
    policy = pages[1].find("head/meta[@http-equiv]").get("content")
    assert policy.startswith("default-src 'none';") and f"'sha256-{style}'" in policy
    assert f"Programs: {len(box.events('exec'))}" in text_of(pages[1].find(".//figure"))

    whole = box("report").stdout
    for severity, status in ("low", 1), ("medium", 1), ("high", 0):
        assert box("report", "--fail-on", severity, status=status).stdout == whole
    assert not box("report", "--fail-on", "grave", status=2).stdout + box("report", "--format", "pdf", status=2).stdout


def test_what_was_applied_stays_in_the_report(box):
    box.commit({"old.txt": "gone\n", ".gitignore": "*.local\n"})
    box.sh(f"echo two >>a.txt; rm old.txt; mkdir new; echo {TOKEN} >new/key; echo later >b.txt; echo mine >a.local")
    box("apply", "a.txt", "old.txt", "new/key", "a.local")
    for page in reports(box):
        text = text_of(page)
        assert "1 file, +1 -0; not shown: 1 ignored file; 3 changes already applied" in text
        assert TOKEN[:8] not in text and "+mine" not in text
        assert " one\n+two\n" in text and "-gone\n" in text and "+[redacted]\n" in text
        assert rows(page, "File") == [
            ["b.txt", "added", "+1 -0"],
            ["a.txtapplied", "modified", "+1 -0"],
            ["new/keyapplied", "added", "+1 -0"],
            ["old.txtapplied", "deleted", "+0 -1"],
        ]
    box("apply", "--all")
    assert "none left to apply; not shown: 1 ignored file; **4 changes already applied**" in box("report").stdout
    box("pack", "--redact", box.top / "work.pack")
    assert "**2 exports before packing** applied changes" in box("report", "-s", box.top / "work.pack").stdout
    box("undo")
    box("undo")
    assert "already applied" not in box("report").stdout


def test_text_from_the_jail_is_inert_and_intact(box):
    fences = "".join("`" * count + "\nEVIL @out\n" for count in (3, 6, 300))
    box.commit({"fences.md": fences})
    script = "".join(f"touch {shlex.quote(name)}; git push {shlex.quote(name)}; " for name in [*HOSTILE, UNSEEN])
    box.sh(script + r"sed -i 's/@out/& <\/pre><\/details>/' fences.md; printf 'EVIL \377\033[H\n' >bytes")
    markdown, html = reports(box)
    for page in markdown, html:
        assert set(HOSTILE) < {row[0] for row in rows(page, "File")}
        assert {tuple(row[1:3]) for row in rows(page, "Attempt")} == {("unattended", "1")}
        text = text_of(page)
        assert r"EVIL \x1b[2J <U+202E> \n# title \r \| @split \\| " in text and r"+EVIL \xff\x1b[H" in text
        assert text.count("+EVIL @out </pre></details>") == 3
    assert not re.search("EVIL|@|#", outside_code(markdown))


def test_secrets_are_masked_even_where_text_is_cut(box):
    body = [base64.b64encode(hashlib.sha384(bytes([i])).digest()).decode() for i in range(12)]
    box.commit(
        {
            "key.pem": "\n".join(["-----BEGIN PRIVATE KEY-----", *body]),
            "old.txt": f"{TOKEN}\nand more than a rename would keep, by a long way\n",
        }
    )
    script = "".join(f"git push {'a' * length} {TOKEN}; " for length in (160, 265, 565))
    script += f"sh -c ': {'a' * 90} {TOKEN}; echo >>~/.bashrc'; "
    box.sh(
        script + f"echo {TOKEN} >{TOKEN}; rm old.txt; sed -i 9d key.pem; git push seen '-----BEGIN PRIVATE KEY-----'; :"
    )
    (alert,) = box.json("alerts")
    assert "aaa" in alert["message"] and TOKEN[:8] not in alert["message"]
    for page in reports(box):
        text = text_of(page)
        assert TOKEN[:8] not in text and not any(line in text for line in body)
        assert "+[redacted]\n" in text and "-[redacted]\n" in text
        assert "GitHub token on line 1" in text and "the file has a private key" in text and "git push seen" in text


def test_a_large_session_fits_and_says_what_is_left_out(box):
    box.sh("seq 5000 >big; for i in $(seq 120); do seq -f '%0200g' 9 >f$i; done; ln -s /etc z")
    events, filler = box.events(), "<|`é" * 200
    for i in range(1500):
        common = {"time": events[-1]["time"], "by": "rule", "why": filler}
        events += [
            {**common, "type": "exec", "path": "/bin/x", "argv": ["x", str(i), filler], "verdict": "deny"},
            {**common, "type": "connect", "host": f"{i}{filler}", "verdict": "allow", "rule": f"{i}{filler}"},
            {**common, "type": "alert", "severity": "high" if i == 1499 else "low", "message": filler},
        ]
    rewrite_journal(box, [{**event, "seq": seq} for seq, event in enumerate(events, 1)])
    markdown, html = reports(box)
    for page, lines in (markdown, 300), (html, 3000):
        text = text_of(page)
        for title, total in ("Severity", 1500), ("Attempt", 1500), ("Host", 1500):
            assert f"Left out: {total - len(rows(page, title))} more rows" in text
        assert rows(page, "Severity")[0][0] == "high" and rows(page, "File")[0][0].startswith("zheld")
        assert "+/etc" in text and (page is markdown or f"Left out: {5001 - lines} more lines" in text)
    assert re.search(r"Left out: .*\d+ more files", text_of(markdown))


def test_a_journal_may_have_anything_in_any_field(box):
    box.sh("echo x >>~/.bashrc; git push; curl -s http://a.example.test/; echo two >>a.txt")
    originals = box.events() + [{"type": "answer", "prompt": 1, "scope": "once", "by": "user", "note": ""}]
    values = [None, True, 1.5, -1, 2**63 - 1, -(2**63), "", [], [[1]], {"a": {}}, UNSEEN * 300, *HOSTILE]
    values += ["0001-01-01T00:00:00Z", "2262-01-01T00:00:00Z", "9999-12-31T23:59:59.9Z"]
    chance = random.Random(1)
    for _ in range(4):
        rewrite_journal(
            box,
            [
                {key: chance.choice(values) if chance.random() < 0.3 else value for key, value in event.items()}
                for event in originals * 20
            ],
        )
        markdown, html = reports(box)
        assert not re.search("EVIL|@|#", outside_code(markdown)) and "+two" in text_of(html)
    rewrite_journal(box, [])
    assert all("no start is recorded" in text_of(page) for page in reports(box))
