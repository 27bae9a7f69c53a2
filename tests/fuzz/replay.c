/* Stands in for libFuzzer in the ordinary tests: runs a target on each input kept in a folder. */
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>

#include "fuzz.h"
#include "support/test.h"

static const char *folder_path;

static void run_file(const char *path)
{
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    assert_int_equal(fseek(file, 0, SEEK_END), 0);
    const size_t size = ftell(file);
    rewind(file);
    /* Of the exact size, so that a sanitizer sees a read past the end. */
    uint8_t *data = malloc(size);
    assert_int_equal(fread(data, 1, size, file), size);
    fclose(file);
    print_message("%s\n", path);
    assert_int_equal(LLVMFuzzerTestOneInput(data, size), 0);
    free(data);
}

static void kept_inputs_cause_no_fault(void **state)
{
    (void)state;
    DIR *folder = opendir(folder_path);
    assert_non_null(folder);
    int count = 0;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (entry->d_name[0] == '.')
            continue;
        char path[1024];
        snprintf(path, sizeof path, "%s/%s", folder_path, entry->d_name);
        run_file(path);
        count++;
    }
    closedir(folder);
    assert_int_not_equal(count, 0);
}

int main(int argc, char **argv)
{
    folder_path = argv[argc - 1];
    const struct CMUnitTest tests[] = { cmocka_unit_test(kept_inputs_cause_no_fault) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
