import torch

from wholeshape.core.threads import in_order, streams


def test_results_keep_their_order_and_few_items_are_taken_ahead():
    taken = []
    with streams(2) as pool:
        results = in_order(pool, lambda n: n * n, (taken.append(n) or n for n in range(9)), ahead=2)
        assert next(results) == 0
        assert taken == [0, 1, 2]
        assert list(results) == [n * n for n in range(1, 9)]


def test_the_streams_share_torchs_threads_and_give_them_back():
    before = torch.get_num_threads()
    with streams(2) as pool:
        assert pool.submit(torch.get_num_threads).result() == max(before // 2, 1)
    assert torch.get_num_threads() == before
