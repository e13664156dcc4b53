from laneherd.adapters.process.polling import poll_until


def test_a_wait_ends_as_soon_as_the_condition_holds():
    answers = [None, "", "ready", "never asked"]
    assert poll_until(lambda: answers.pop(0), 60, every=0)
    assert answers == ["never asked"]


def test_a_wait_with_no_time_left_still_asks():
    assert (poll_until(lambda: True, 0, every=0), poll_until(lambda: False, 0, every=0)) == (True, False)
