/* Clean-ups and handlers, which only an exception leads to. */
struct guard {
    guard();
    ~guard();
};
int work(int n);

int cleans_up(int n)
{
    const guard first;
    const int result = work(n);
    const guard second;
    return work(result) + n;
}

int catches(int n)
{
    try {
        return cleans_up(n);
    } catch (int code) {
        return work(code + n);
    }
}
