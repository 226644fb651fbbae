"""A release's extension, with no server but the one inside it."""

import os
import zipfile

import main_job
from playwright.sync_api import expect

from support import wait_for
from vscode.window import open_window


def test_the_main_job(pack, project, monkeypatch):
    vsix = pack("vsix")
    with zipfile.ZipFile(vsix) as files:
        notices = files.read("extension/dist/THIRD-PARTY-NOTICES.txt").decode()
    assert "\nvscode-languageclient " in notices and "\ntokio " in notices

    monkeypatch.setenv("MARGENT_VSIX", str(vsix))
    main_job.prepare(project)
    with open_window(project) as window:
        window.open_chat()
        window.send(main_job.FIRST)
        expect(window.lenses("Accept")).to_have_count(2)
        window.lenses("Accept").first.click()
        expect(window.lenses("Accept")).to_have_count(1)
        window.lenses("Reject").first.click()
        window.finished("Changed.")
        (server,) = window.servers()
        assert os.readlink(f"/proc/{server}/exe").startswith(str(project.home / "extensions"))

        window.command("Margent: Restart Server")
        wait_for(lambda: window.servers() not in ([], [server]), what="another server")
        expect(window.transcript).to_contain_text("Changed.")
        window.send(main_job.SECOND)
        window.finished("Resumed.")
    main_job.check(project)
