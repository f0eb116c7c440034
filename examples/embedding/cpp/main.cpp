// Allocates a slice and plans a mesh on it, with no Python.
#include <iostream>
#include <meshwright/allocator.hpp>
#include <meshwright/catalogue.hpp>
#include <meshwright/placement.hpp>

namespace mw = meshwright;

int main() {
  mw::Allocator pool{mw::make_slice(mw::generation("v5p"), {8, 8, 8})};
  const auto grant = pool.allocate({4, 4, 8});
  if (!grant) return 1;

  const mw::MeshAxis axes[] = {{.size = -1}, {.size = 8}};
  const mw::MeshPlan plan = mw::plan_mesh(grant->topology(), axes);
  std::cout << grant->hosts().size() << " hosts, " << plan.ids.size() << " devices\n";
  try {
    pool.allocate({3, 3, 3});
  } catch (const mw::Error& error) {
    std::cout << error.kind() << '\n';
  }
}
