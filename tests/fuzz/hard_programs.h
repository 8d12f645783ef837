/* Small programs in which one kind of transfer looks like another. */
static const char *const hard_programs[] = {
    "func main\ncall f1 by-jump\nfunc f1 pops=1\ntail f2\nfunc f2\ndispatch\ncall f1 times=1\nend",
    "func main\ntry\ncall f2\nend\ncall f2\nfunc f2 pops=1\ntail main times=1\nlongjmp",
    "func f1\ntry\nthrow\nend\ntail f2\nfunc f2 pops=1\ntry\nend",
    "func f1\nsignal f2\nprologue\ntry\ncall f1 times=1\nend\nlongjmp\nfunc f2",
    "func main\nsignal f2\nprologue\ntry\ncall main by-jump times=1\nend\nfunc f2\nthrow",
    "func main\ncall f1\nfunc f1\nresume main times=1\ntry two-hops\nlongjmp\nend\ntail f1 times=1",
    "func main pops=1\ncall f2\nread-pc\ncall f1 after=1\ntail f1\nfunc f1\ncall f2 by-jump\nfunc "
    "f2\ncall main by-jump times=1",
    "func main\nthrow\ncall f1\ncall f1\nfunc f1\ntry\ncall main by-jump times=1\ncall main "
    "by-jump times=1\nend\nmove-stack",
    "func main realign=256\ncall f1\nfunc f1 realign=128\nmove-stack\ntail f1 times=2",
    "func main\ncall main times=2\ncall f1\nfunc f1\ntry\nthrow\nend\nmove-stack",
    "func f1\nplant inside:f1 in=lr\ndispatch\ncall f1 times=1\nend\ndeopt\nend",
    "func main pops=5\ntail f1 indirect\nfunc f1\ncall main by-jump times=2",
    "func main\ncall f1 by-jump\nfunc f1 pops=1\ntail f2 indirect\nfunc f2\ncall f3 by-jump\nfunc "
    "f3",
    "func main pops=1\ntail f1 indirect\nfunc f1\ncall f2 by-jump\nfunc f2\ncall main by-jump "
    "times=1",
    "func f2\ntry\nthrow\nend\ncall f2 times=2\nmove-stack",
    "func main\ncall f1\nfunc f1 pops=1\ntail f2\nfunc f2\ntry two-hops\nthrow\nend",
    "func main pops=17\ntail f1\nfunc f1\nmove-stack\ntry\nend",
    "func f2\ncall f2 by-jump times=1\ntail f3\nfunc f3 frame=none scratch=both\ndispatch\nwork "
    "1\nend",
    "func main frame=none scratch=both\ndispatch\nspill 1\nend",
    "func main\ncall f1 by-jump\nfunc f1 frame=none\nplant 0 in=lr\ndispatch\nwork 1\nend",
    "func main\ncall f1\nfunc f1 frame=none return=register\nexit",
    "func main\ncall f1\nfunc f1 frame=none return=register\ncall f2\nfunc f2\nexit",
    "set stack-fill=stale\nfunc main\ndeopt\nend\nfunc f2\nsetjmp\nend",
    "func main\nplant inside:main\ndispatch\nwork 1\nend\nwork 3\nexit\ntail f1\nfunc f1",
    "func main pops=1\ntail f1\nfunc f1\ncall f2 by-jump\ncall main by-jump times=1\nfunc f2",
    "func main\nsignal f1\ncall main by-jump times=1\nfunc f1\nexit after=1",
    "func main pops=1\ncall main by-jump times=1\ntail f1 indirect\nfunc f1\ncall f1 by-jump "
    "times=1",
    "func main\nplant inside:main\ndeopt lazy\nend",
    "func main\ntry\ncall f1 by-jump\nend\nfunc f1 pops=17\ntail main times=1\nlongjmp",
    "func main pops=3\nmove-stack\ntail f2\nfunc f2\ncall f3\nfunc f3 pops=1",
    "func main\ntry\ncall f1 by-jump\nend\nlongjmp\nfunc f1 pops=17\ntail main times=2",
    "func f1\nplant inside:f1 in=lr\nreturn after=1\nresume f2\nfunc f2",
    "func main\nsetjmp\ncall f1\nend\nfunc f1\nloop 2\ndispatch\nwork 1\nend\nread-pc\nend\ncall "
    "f2\nfunc f2\nthrow",
    "func f2 return=pop\ncall f2 times=1\ndispatch\nwork 1\nend\ndeopt lazy\nend",
    "func main pops=7\ntail f1\nfunc f1 split\ncall main times=1\nmove-stack",
    "func main\nresume f1\nfunc f1\ndispatch\nplant inside:f1 in=lr\nsetjmp\nend\nend\nplant "
    "&fiber_entry",
    "func f1\nplant &f2 in=lr\ndispatch\nwork 1\nend\nfunc f2",
    "func main pops=3\nmove-stack\ntail f1\nfunc f1\ncall main times=1",
    "func main\ncold\nplant &f1 in=lr\nend\ncall f1 indirect by-jump\nfunc f1",
    "func main\ncall f1 by-jump\nfunc f1\nloop 2\nplant inside:f1 in=lr\nend\ncall f2\nfunc f2 "
    "pops=1",
    "func main\nplant inside:main in=lr\ncold\nend\ncall f1\nread-pc\nfunc f1\nexit",
    "func main floats=1\nplant inside:main in=lr\ndispatch\nwork 1\nend\nwork 1\nexit after=1 "
    "times=1\nwork 1\nexit",
    "func main\ncall f1 by-jump\nfunc f1 pops=1 floats=1\ntail f1 times=1\ndispatch\nwork 1\nend",
    "func main\ncall f2 by-jump\nfunc f2 pops=1\nsignal f3\ndispatch\ndispatch\nend\nend\nfunc f3",
    "func f1\ncall f2 by-jump\nfunc f2 pops=1\nsignal f1 times=1\ncold\nend",
    "func main pops=3\ntail f1 times=1\nfunc f1\ncall main\nmove-stack",
    "func f1\ntry\ncall f2\nplant &f2 in=lr\nend\ndispatch\nwork 1\nend\nthrow\nfunc f2\ncall f1 "
    "times=1",
    "func main\ncall f1\nfunc f1 frame=none millicode\nexit",
    "func main\ncold\nplant &f1\nend\ncall f1\nfunc f1\nexit",
    "func main\ncall f1\ncall f1 by-jump\nfunc f1\ncold\nend\nplant &main\ntail f2 indirect\n"
    "func f2 frame=none pops=1\nexit after=2",
    "func main\ncall f2\nfunc f1\nfunc f2\ncall f1 indirect by-jump\nexit",
    "func f1\ninterrupt f1 times=1\ncall f2\nfunc f2\nexit",
    "func main return=pop\ncall f1 by-jump\nfunc f1 pops=1\ncall main by-jump times=1\nloop 2\nend",
    "func f1\ncall f2\ncold\ncall f3\nplant &f2 in=lr\nend\nexit\nfunc f2\ncall f3\nfunc f3",
};
