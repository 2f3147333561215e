import pytest

from pretextlab.errors import InputError
from pretextlab.ridge.solvers.auto import Memory, Shape, choose_for_partitions, choose_in_memory

GB = 1e9


def text(rows, features):
    return Shape(rows, features, 300, 20 * rows)


def pixels(rows, features):
    return Shape(rows, features, 300, rows * features)


@pytest.mark.parametrize(
    ("shape", "gigabytes", "solver"),
    [
        (text(6920, 13848), 16, "iterative"),
        (text(10**6, 500), 16, "sums"),
        (pixels(5000, 3072), 16, "primal"),
        (pixels(5000, 12288), 16, "dual"),
        (pixels(10**6, 1024), 16, "sums"),
        (pixels(30000, 4096), 2, "sums"),
    ],
)
def test_in_memory(shape, gigabytes, solver):
    assert choose_in_memory("auto", shape, Memory(gigabytes * GB, gigabytes * GB)) == solver


@pytest.mark.parametrize(
    ("shape", "gigabytes", "solver"),
    [
        (text(10**7, 2000), 4, "sums"),
        (text(10**7, 13848), 4, "partitions"),
        (text(10**7, 13848), 64, "sums"),
        (text(10**5, 13848), 64, "partitions"),
        (text(10**7, 2**18), 64, "partitions"),
        (pixels(10**8, 1024), 4, "sums"),
    ],
)
def test_on_partitions(shape, gigabytes, solver):
    memory = Memory(gigabytes * GB, 2 * gigabytes * GB)
    assert choose_for_partitions("auto", shape, memory) == solver


def test_too_large_says_how_much_is_needed():
    memory = Memory(4 * GB, 8 * GB)
    with pytest.raises(InputError, match=r"GB of rows on the workers, which can spare 5\.6 GB"):
        choose_for_partitions("auto", text(10**9, 2**15), memory)
    with pytest.raises(InputError, match=r"needs about .* GB of memory .* 'sums' solver"):
        choose_for_partitions("sums", text(10**6, 2**18), memory)
    with pytest.raises(InputError, match="'dual' solver"):
        choose_in_memory("dual", text(10**6, 13848), memory)


@pytest.mark.parametrize("images", [300, 30_337, 37_921])
@pytest.mark.parametrize(("gigabytes", "cores"), [(64, 16), (137, 16), (2200, 224)])
def test_the_linear_psi_of_yearbook_gets_a_dense_solver(images, gigabytes, cores):
    shape = Shape(images, 36_864, 12_288, images * 36_864)
    memory = Memory(gigabytes * GB, gigabytes * GB, cores)
    assert choose_for_partitions("auto", shape, memory) == "blocked_dual"
    assert choose_in_memory("auto", shape, memory) != "iterative"


@pytest.mark.parametrize("shape", [pixels(10**8, 4096), text(10**7, 2**17)])
def test_more_threads_never_get_a_problem_refused(shape):
    chosen = {choose_for_partitions("auto", shape, Memory(8 * GB, 8 * GB, n)) for n in (1, 224)}
    assert len(chosen) == 1
