// A timer, a file read on the thread pool, and a function hot enough to be compiled.
const fibonacci = (n) => (n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2));
setTimeout(async () => {
    const text = await require("fs").promises.readFile(__filename, "utf8");
    console.log(`${fibonacci(20)} ${text.length}`);
}, 10);
