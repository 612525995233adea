"""Real builds and test runs give the same results in the jail as outside it, with no prompt."""

import re
import subprocess

import pytest

from tests.harness import snapshot

PROJECTS = {
    "c": (
        {
            "Makefile": "test: sum\n\t./sum\nsum: sum.o libadd.a\nlibadd.a: add.o\n\tar rcsD $@ $^\n",
            "sum.c": '#include <stdio.h>\nint add(int, int);\nint main(void) { printf("%d\\n", add(40, 2)); }\n',
            "add.c": "int add(int a, int b) { return a + b; }\n",
        },
        "make -s -j2 test && sha256sum sum",
    ),
    "node": (
        {
            "package.json": '{"name": "a", "scripts": {"test": "node test.js"}, "dependencies": {"add": '
            '"file:add-1.0.0.tgz"}}',
            "add/package.json": '{"name": "add", "version": "1.0.0"}',
            "add/index.js": "module.exports = (a, b) => a + b",
            "test.js": "new (require('worker_threads').Worker)('console.log(require(\"add\")(40, 2))', {eval: true})",
        },
        "npm pack -s ./add && npm install -s --offline && npm test -s && cat package-lock.json",
    ),
    "python": (
        {
            "add/add.py": "def add(a, b):\n    return a + b\n",
            "test_add.py": "import add, unittest\nclass T(unittest.TestCase):\n"
            "    def test(self): print(add.add(40, 2))\n",
            "wheel.py": "import zipfile\nwith zipfile.ZipFile('add-1-py3-none-any.whl', 'w') as z:\n"
            " z.write('add/add.py', 'add.py'); z.writestr('add-1.dist-info/RECORD', '')\n"
            " z.writestr('add-1.dist-info/METADATA', 'Metadata-Version: 2.1\\nName: add\\nVersion: 1\\n')\n"
            " z.writestr('add-1.dist-info/WHEEL', 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n')\n",
        },
        "python3 wheel.py && rm wheel.py && python3 -m venv .venv && . .venv/bin/activate && "
        "pip -q install --no-index *.whl && python -m unittest test_add && pip -q uninstall -y add && pip list",
    ),
    "rust": (
        {
            "Cargo.toml": '[package]\nname = "sum"\nversion = "1.0.0"\n',
            "src/main.rs": 'fn main() { println!("{}", 40 + 2) }\n#[test] fn works() { main() }\n',
        },
        "cargo -q test --offline && cargo -q run --offline && sha256sum target/debug/sum",
    ),
    "go": (
        {
            "go.mod": "module sum\ngo 1.19\n",
            "sum.go": 'package main\nimport "fmt"\nfunc main() { fmt.Println(40 + 2) }\n',
            "sum_test.go": 'package main\nimport "testing"\nfunc TestSum(t *testing.T) { main() }\n',
        },
        "go test -count=1 && go build -buildvcs=false && ./sum && sha256sum sum",
    ),
    "java": (
        {
            "Sum.java": "public class Sum { public static void main(String[] a) { assert 40 + 2 == 42; "
            "System.out.println(40 + 2); } }"
        },
        "javac -d out Sum.java && jar cfe sum.jar Sum -C out . && java -ea -jar sum.jar && sha256sum out/Sum.class",
    ),
}


def without_times(text):
    return re.sub(r"\d+\.\d+s", "TIME", text)


@pytest.mark.parametrize("name", PROJECTS)
def test_a_build_and_its_tests(box, name):
    files, script = PROJECTS[name]
    box.commit(files)
    outside = subprocess.run(["sh", "-ec", script], cwd=box.repo, env=box.env, capture_output=True, text=True)
    assert outside.returncode == 0 and "42" in outside.stdout, outside.stderr
    box.git("clean", "-qfdx")
    box.git("checkout", "-q", ".")

    def host():
        return {
            path: content
            for path, content in snapshot(box.home).items()
            if not path.startswith(".local/state/fumehood")
        }

    before = host()
    assert without_times(box.sh(script).stdout) == without_times(outside.stdout)
    assert host() == before and not box.events("alert") and not box.events(by="unattended")


def test_go_starts_with_the_hosts_cache(box):
    box.commit(PROJECTS["go"][0])
    subprocess.run(["go", "test", "."], cwd=box.repo, env=box.env, check=True, capture_output=True)
    assert "(cached)" in box("run", "go", "test", ".").stdout


def test_npm_installs_from_the_hosts_cache(box):
    box.commit(PROJECTS["node"][0])
    subprocess.run(
        "npm pack -s ./add && npm install -s --offline && rm -r *.tgz node_modules",
        shell=True,
        cwd=box.repo,
        env=box.env,
        check=True,
    )
    assert box.sh("npm ci -s --offline && npm test -s").stdout == "42\n"
