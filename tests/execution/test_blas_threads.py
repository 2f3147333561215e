from concurrent.futures import ThreadPoolExecutor

from threadpoolctl import ThreadpoolController, threadpool_limits

from pretextlab.execution.threads import one_blas_thread, restoring_blas_threads


def blas_threads():
    return {one["num_threads"] for one in ThreadpoolController().select(user_api="blas").info()}


def test_a_branch_of_a_run_gets_one_thread_and_the_callers_limit_comes_back():
    with one_blas_thread():  # Loads SciPy's library.
        pass
    before = blas_threads()
    with threadpool_limits(2, "blas"):
        callers = blas_threads()
        with restoring_blas_threads(), ThreadPoolExecutor(1) as branch:
            assert branch.submit(one_blas_thread()(blas_threads)).result() == {1}
            assert blas_threads() == callers
    assert 2 in callers and blas_threads() == before
