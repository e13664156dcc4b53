"""What the fake herdr starts for `pi`: a program at a prompt, which answers "Answer 1", "Answer 2" and so on.

Its arguments: --trust asks something first, --deaf misses its first Enter, --stubborn cannot be interrupted, and
--crash ends at once. Words in a prompt: HOLD works until Enter, Esc or ctrl+c, ASK opens a dialog that waits for the
same, and FLAP looks idle for a moment in the middle.
"""

import os
import sys
import termios
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent))
from herdr_program import Server

server, flags = Server(sys.argv[1]), sys.argv[2:]


def become(status, **more):
    server.set_status(os.environ["FAKE_HERDR_TERMINAL"], status, agent="pi", _pid=os.getpid(), **more)


def goes_on():
    while (key := os.read(0, 1)) != b"\r":
        if key in (b"\x1b", b"\x03") and "--stubborn" not in flags:
            print("Interrupted")
            return False
    return True


def next_prompt():
    text, pasting = b"", False
    while key := os.read(0, 1):
        if key == b"\x03":
            text = b""
        elif key != b"\r" or pasting:
            text += key
            if text.endswith((b"\x1b[200~", b"\x1b[201~")):
                text, pasting = text[:-6], text.endswith(b"200~")
        elif "--deaf" in flags:
            flags.remove("--deaf")
        elif text:
            return text.decode()
    sys.exit()


def work(prompt):
    become("working")
    time.sleep(0.5)
    if "FLAP" in prompt:
        become("idle")
        time.sleep(0.7)
        become("working")
        time.sleep(0.5)
    if "ASK" in prompt:
        print("May I?")
        become("blocked")
    if ("ASK" in prompt or "HOLD" in prompt) and not goes_on():
        return False
    become("working")
    return True


def main():
    if "--crash" in flags:
        print("No model is set up")
        become("unknown")
        return
    mode = termios.tcgetattr(0)
    mode[0] &= ~termios.ICRNL
    mode[3] &= ~(termios.ICANON | termios.ECHO | termios.ISIG)
    termios.tcsetattr(0, termios.TCSANOW, mode)
    print("\x1b[?2004hWelcome")
    server.note("starts", {"args": sys.argv[2:], "env": dict(os.environ), "cwd": str(Path.cwd())})
    if "--trust" in flags:
        print("Trust this folder?")
        become("blocked")
        goes_on()
    become("idle", launch_pending=False)
    for number in range(1, 1000):
        prompt = next_prompt()
        server.note("prompts", prompt)
        print(f"> {prompt}")
        if work(prompt):
            print(f"\x1b[1mAnswer {number}\x1b[0m")
        become("done")


main()
