from xaikit.whitebox import discover


def test_the_discriminant_is_found_from_the_count_of_roots(quadratics):
    found = discover(*quadratics(), task="classification", target="roots")
    assert str(found.model).splitlines() == [
        "m1 = b^2 - 4*a*c",
        "if m1 < 0 then roots = 0",
        "else if m1 == 0 then roots = 1",
        "else roots = 2",
    ]
