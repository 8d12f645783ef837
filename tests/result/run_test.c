#include "support/test.h"

#include "base/alloc.h"
#include "result/run.h"
#include "result/text.h"

/* Every key once, written from the report format and not from the encoder's output. */
static const char whole_run[] =
    "{'input':'primes','arch':'ia32','runtime':'native','walker':'fp','status':'incomplete',"
    "'reason':'why','steps':12,'checked':9,'verdicts':{'exact':6,'truncated':3},'sampled':true,"
    "'guest-status':-1,'guard':{'needed':1,'needless':0,'false-positive':2,'missed':0},"
    "'findings':[{'verdict':'truncated','function':'f','module':'m.so','first':73,'last':131,"
    "'phase':'body','count':3,'step':88,'expected':true,'baselined':true,'offset':80,"
    "'address':'0xffffffffff600000','instruction':'ret','detail':'d','blamed-frame':1,"
    "'difference':2,'truth':{'depth':9,'first':1,'frames':[{'pc':'0x10','function':'g',"
    "'offset':4,'value':'0x0'}]},'walked':{'depth':1,'first':0,'frames':[{'pc':'0x11',"
    "'offset':0}]},'source':'a.s:3','declared-rule':'x','right-rule':'y','at-fault':'table',"
    "'picture':{'slots':[1]}}],"
    "'guard-findings':[{'outcome':'false-positive','function':'f','first':1,'last':2,"
    "'phase':'prologue','count':2,'step':5,'expected':false,'location':'lr','value':'0x20',"
    "'cause':'Smi'}],'declines':[{'reason':'r','count':4}],'unmet':['a:1: expect'],"
    "'listing':[{'function':'f','offset':1,'address':'0x1','text':'nop','phase':'epilogue',"
    "'verdicts':{'hang':1}}],'coverage':[{'function':'f','instructions':5,'checked':4,"
    "'has-table':false,'unreached':'0x4'}],'replay':'primes --arch ia32','order':7,"
    "'scenario':'primes','partly-judged':2,'excused':1,'notes':[{'kind':'k','function':'f',"
    "'module':'m.so','text':'t','count':2,'step':3},{'kind':'k','text':'u','count':1}]}";

static json_t *parsed(const char *text)
{
    char *quoted = text_of("%s", text);
    for (char *at = quoted; (at = strchr(at, '\''));)
        *at = '"';
    json_t *json = json_loads(quoted, 0, NULL);
    assert_non_null(json);
    return json;
}

static void every_key_survives(void **state)
{
    json_t *json = parsed(whole_run);
    struct wk_error error;
    struct wk_run *run = wk_record_from_json(&wk_run_record, json, &error);
    assert_non_null(run);
    assert_int_equal(run->verdicts[WK_TRUNCATED], 3);
    assert_int_equal(wk_run_faults(run), 3);
    assert_true(run->has_guard && run->guest_exited && run->guest_status == -1);
    assert_int_equal(run->findings[0]->address, 0xffffffffff600000);
    assert_true(run->findings[0]->truth.frames[0]->has_value);
    assert_false(run->findings[0]->walked.frames[0]->has_value);
    json_t *again = wk_run_to_json(run);
    if (!json_equal(json, again))
        fail_msg("it became %s", json_dumps(again, JSON_COMPACT));
    json_decref(again);
    json_decref(json);
    wk_run_destroy(run);
}

static void bad_values_are_named(void **state)
{
    static const char *const cases[][3] = {
        {"status", "['done']", "\"status\" has an invalid value"},
        {"verdicts", "[{'fine':1}]", "\"verdicts\" has an invalid value"},
        {"findings", "[[{'verdict':'hang'}]]", "in \"findings\", \"function\" is missing"},
        {"findings", "[[3]]", "\"findings\" has an invalid value"},
        {"unmet", "[[null]]", "\"unmet\" has an invalid value"},
    };
    for (size_t i = 0; i < WK_COUNT(cases); i++) {
        json_t *json = parsed(whole_run);
        json_t *value = parsed(cases[i][1]);
        json_object_set(json, cases[i][0], json_array_get(value, 0));
        struct wk_error error;
        assert_null(wk_record_from_json(&wk_run_record, json, &error));
        assert_string_equal(error.message, cases[i][2]);
        json_decref(value);
        json_decref(json);
    }
}

static void stray_bytes_stay_text(void **state)
{
    json_t *json = wk_json_text("caf\xc3\xa9 caf\xe9 \xc0\x80 \xed\xa0\x80\n");
    assert_string_equal(json_string_value(json),
                        "caf\xc3\xa9 caf\\xe9 \\xc0\\x80 \\xed\\xa0\\x80\n");
    json_decref(json);
    char *text = wk_printable("\x1b[2J\xc2\x9b\xc3\xa9\n");
    assert_string_equal(text, "\\x1b[2J\\xc2\\x9b\xc3\xa9\\x0a");
    free(text);
}

static void a_shell_reads_words_back(void **state)
{
    need_program("bash");
    static const char *const words[] = {"a.wk", "", "it's $(x) `y` *", "a\nb\x1b'\\\xff", "~", "#"};
    for (size_t i = 0; i < WK_COUNT(words); i++) {
        char *word = wk_shell_word(words[i]);
        const char *script = scratch_file("word", text_of("printf '<%%s>' %s", word));
        assert_string_equal(must_run("bash %s", script), text_of("<%s>", words[i]));
        free(word);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_key_survives),
        cmocka_unit_test(bad_values_are_named),
        cmocka_unit_test(stray_bytes_stay_text),
        cmocka_unit_test(a_shell_reads_words_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
