// Replays traces on the box model with given weights. tune_box_weights.py builds and drives it.
//
// Usage: tune_box_weights EXPOSED MISALIGNED DRIFT LARGE_SHARE TRACE...
// Each line of a trace is: arrival duration x y z. Prints each trace's utilisation.
#include <algorithm>
#include <fstream>
#include <iostream>
#include <map>
#include <string>

#include "allocation/space.hpp"
#include "meshwright/catalogue.hpp"

namespace {

using namespace meshwright;
using namespace meshwright::detail;

struct Job {
  double arrival, duration;
  Extent shape;
};

std::vector<Job> read_trace(const char* path) {
  std::vector<Job> jobs;
  std::ifstream file(path);
  Job job{};
  while (file >> job.arrival >> job.duration >> job.shape[0] >> job.shape[1] >> job.shape[2])
    jobs.push_back(job);
  return jobs;
}

// First come first served. The busy share of the pod, from the first arrival to the last.
double utilisation(const Pod& pod, const BoxWeights& weights, const std::vector<Job>& jobs) {
  const std::unique_ptr<Space> space = make_box_space(pod, weights);
  std::multimap<double, Place> running;  // By end.
  const double last = jobs.back().arrival;
  double now = 0, busy = 0;
  const auto finish_one = [&] {
    now = std::max(now, running.begin()->first);
    space->set(running.begin()->second, true);
    running.erase(running.begin());
  };
  for (const Job& job : jobs) {
    now = std::max(now, job.arrival);
    while (!running.empty() && running.begin()->first <= now) finish_one();
    const Request request = legal_request(pod, job.shape);
    std::optional<Place> place = space->find(request);
    for (; !place; place = space->find(request)) finish_one();
    space->set(*place, false);
    busy += place->num_hosts() * std::clamp(last - now, 0.0, job.duration);
    running.emplace(now + job.duration, *place);
  }
  return busy / pod.num_slots() / (last - jobs.front().arrival);
}

}  // namespace

int main(int count, char** arguments) {
  const Pod pod(make_slice(generation("v5p"), {16, 20, 28}), {.model = FabricModel::kBox});
  const BoxWeights weights{.exposed = std::stoll(arguments[1]),
                           .misaligned = std::stoll(arguments[2]),
                           .drift = std::stoll(arguments[3]),
                           .large_share = std::stoll(arguments[4])};
  for (int i = 5; i < count; ++i)
    std::cout << utilisation(pod, weights, read_trace(arguments[i])) << '\n';
}
