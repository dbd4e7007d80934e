"""Usage: python3 -m manuals SHARE_FOLDER BUILD [EMULATOR...]"""

import subprocess
import sys
from pathlib import Path

from . import completion, man
from .help_text import parse


def main(share: Path, build: Path, emulator: list[str]) -> None:
    def ask(*words: str) -> str:
        # longpole would start the agent itself, but an emulator does not follow an exec.
        program = "lib/longpole/longpole-agent" if words[0] == "agent" else "bin/longpole"
        return subprocess.check_output([*emulator, build / program, *words], encoding="utf-8")

    version = ask("--version").split()[1]
    overview = parse("", "", ask("--help"))
    verbs = [parse(row.term, row.text, ask(row.term, "--help")) for row in overview.rows]
    files = {f"man/man1/longpole-{verb.name}.1": man.verb_page(verb, version) for verb in verbs}
    files["bash-completion/completions/longpole"] = completion.for_bash(verbs)
    files["zsh/site-functions/_longpole"] = completion.for_zsh(verbs)
    files["man/man1/longpole.1"] = man.main_page(overview, verbs, version)
    for name, text in files.items():
        (share / name).parent.mkdir(parents=True, exist_ok=True)
        (share / name).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
