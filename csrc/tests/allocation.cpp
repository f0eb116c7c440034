#include <atomic>
#include <thread>

#include "meshwright/allocator.hpp"
#include "testing.hpp"

using namespace meshwright;
using namespace testing;

TEST_CASE("threads share an allocator") {
  for (const FabricModel model : {FabricModel::kBox, FabricModel::kCube}) {
    Allocator pool(grid({8, 8, 8}, 1, {true, true, true}), {model, true, true});
    std::vector<std::atomic<int>> users(128);
    std::atomic<int> clashes = 0, granted = 0;
    const auto churn = [&](std::int64_t me) {
      const Extent shapes[] = {{2, 2, 1}, {2, 4, 4}, {4, 4, 8}};
      for (int turn = 0; turn < 200; ++turn) {
        const auto grant = pool.allocate(shapes[turn % 3], turn);
        if (!grant) continue;
        ++granted;
        for (const int host : grant->hosts()) clashes += users[host]++;
        if (turn % 20 == 0) {
          pool.mark_down(std::array{me});
          Allocator::from_bytes(Allocator(pool).to_bytes()).audit();
          if (const auto held = pool.reserve({4, 4, 4})) pool.cancel(*held);
          pool.largest_shapes();
          pool.mark_up(std::array{me});
        }
        for (const int host : grant->hosts()) --users[host];
        pool.release(*grant);
      }
    };
    std::vector<std::thread> threads;
    for (int me = 0; me < 4; ++me) threads.emplace_back(churn, me);
    for (std::thread& thread : threads) thread.join();
    pool.audit();
    CHECK(clashes == 0);
    CHECK(granted > 200);
    CHECK(pool.num_free_hosts() == 128);
  }
}

TEST_CASE("a stale grant is refused, and a full pod is not an error") {
  Allocator pool(grid({4, 4, 1}));
  const Grant grant = pool.allocate({4, 4, 1}).value();
  CHECK_FALSE(pool.allocate({2, 2, 1}));
  CHECK(pool.cheapest_eviction({2, 2, 1}, std::array{EvictionCost{grant, 1}}) ==
        std::vector{grant});
  pool.release(grant);
  CHECK(kind_of([&] { pool.release(grant); }) == "unknown_grant");
}
