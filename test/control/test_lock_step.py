from explicit_da_ros.control.lock_step import GIVE_UP, SHED_EVERY, LockStep


def test_a_tick_waits_for_its_own_stamp_within_a_tolerance():
    step = LockStep(["a", "b"], ahead=0.5)
    step.hear("a", 0.95)
    step.hear("b", 1.0 - 1e-7)
    assert step.missing(1.0) == ["a"]


def test_a_stamp_from_before_a_restart_answers_nothing():
    step = LockStep(["a"], ahead=0.5)
    step.hear("a", 100.0)
    assert step.missing(0.05) == ["a"]


def test_an_unstamped_message_answers_one_tick():
    step = LockStep(["a"], ahead=0.5)
    step.hear("a", None)
    assert step.missing(1.0) == []
    step.close()
    assert step.missing(1.05) == ["a"]


def test_a_dead_input_is_given_up_until_it_is_heard_again():
    step = LockStep(["a"], ahead=0.5)
    for _ in range(GIVE_UP + 1):
        assert step.missing(1.0) == ["a"]
        step.close()
    assert step.missing(2.0) == []
    step.hear("a", 1.5)
    assert step.missing(2.0) == ["a"]


def test_only_a_run_of_overtaken_ticks_loses_an_answer():
    step = LockStep(["a"], ahead=0.5)
    assert all(step.close(overtaken=tick % 2 == 0) for tick in range(20))
    assert [step.close(overtaken=True) for _ in range(SHED_EVERY)] == [True] * (SHED_EVERY - 1) + [False]
