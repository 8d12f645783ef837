// Threads that hand work to each other, throw, and are profiled by a timer while they do.
#include <condition_variable>
#include <csignal>
#include <cstdio>
#include <future>
#include <mutex>
#include <queue>
#include <stdexcept>
#include <sys/time.h>
#include <thread>

static std::mutex lock;
static std::condition_variable ready;
static std::queue<int> numbers;
static volatile std::sig_atomic_t samples;

extern "C" __attribute__((noinline)) void on_sample(int)
{
    samples = samples + 1;
}

extern "C" __attribute__((noinline)) int square(int number)
{
    if (number == 13)
        throw std::range_error("unlucky");
    return number * number;
}

extern "C" __attribute__((noinline)) int consume(int count)
{
    int sum = 0;
    while (count--) {
        std::unique_lock<std::mutex> held(lock);
        ready.wait(held, [] { return !numbers.empty(); });
        const int number = numbers.front();
        numbers.pop();
        held.unlock();
        try {
            sum += square(number);
        } catch (const std::range_error &) {
        }
    }
    return sum;
}

int main()
{
    std::signal(SIGPROF, on_sample);
    const itimerval often = {{0, 7}, {0, 7}};
    setitimer(ITIMER_PROF, &often, nullptr);
    auto first = std::async(std::launch::async, consume, 50);
    auto second = std::async(std::launch::async, consume, 50);
    for (int number = 1; number <= 100; number++) {
        std::lock_guard<std::mutex> held(lock);
        numbers.push(number);
        ready.notify_one();
    }
    const int sum = first.get() + second.get();
    while (!samples)
        continue;
    std::printf("%d\n", sum);
}
