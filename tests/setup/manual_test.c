/* The manual hangs together: its links lead somewhere, and the README leads to every page. */
#include "support/test.h"

#include <ctype.h>
#include <unistd.h>

/* The anchors that a Markdown renderer gives a page's headings, each as "#anchor\n". */
static char *anchors_of(const char *page)
{
    char *headings = shell("sed -n 's/^#\\+ /#/p' %s", page).out;
    char *end = headings;
    for (const char *at = headings; *at; at++)
        if (isalnum((unsigned char)*at) || strchr("#-_ \n", *at))
            *end++ = (char)(*at == ' ' ? '-' : tolower((unsigned char)*at));
    *end = 0;
    return headings;
}

static bool leads_somewhere(const char *page, char *link)
{
    const char *file = strsep(&link, "#");
    const char *target = *file ? text_of("%s%s", strchr(page, '/') ? "docs/" : "", file) : page;
    return access(target, F_OK) == 0 &&
           (!link || strstr(anchors_of(target), text_of("#%s\n", link)));
}

static void links_lead_somewhere(void **state)
{
    char *links =
        must_run("grep -o '](\\([^):]*\\))' README.md docs/*.md | sed 's/:](/ /; s/)$//'");
    size_t broken = 0;
    for (char *line; (line = strsep(&links, "\n")) && *line;) {
        const char *page = strsep(&line, " ");
        if (!leads_somewhere(page, text_of("%s", line))) {
            print_message("%s: %s leads nowhere\n", page, line);
            broken++;
        }
    }
    assert_int_equal(broken, 0);
}

static void the_readme_lists_every_page(void **state)
{
    assert_string_equal(
        must_run("for page in docs/*.md; do grep -qF \"($page) |\" README.md || echo $page; done"),
        "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(links_lead_somewhere),
        cmocka_unit_test(the_readme_lists_every_page),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
