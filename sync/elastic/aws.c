/* Amazon's request signing, SigV4. libcurl signs, but older versions sign the URL as they are given it, so it
 * is first put in the form from which Amazon computes the signature. */
#include "sync/elastic/http.h"

enum { CURL_THAT_ESCAPES_PATHS = 0x080E00 };

static int compare_names(const void *a, const void *b)
{
    const char *first = *(char *const *)a, *second = *(char *const *)b;
    return str_compare((str){first, strcspn(first, "=")}, (str){second, strcspn(second, "=")});
}

static char *sorted_query(const char *query)
{
    g_autofree char *escaped = g_uri_escape_string(query, "&=", FALSE);
    g_auto(GStrv) parameters = g_strsplit(escaped, "&", 0);
    qsort((void *)parameters, g_strv_length(parameters), sizeof *parameters, compare_names);
    g_autofree char *joined = g_strjoinv("&", parameters);
    return g_strconcat(*joined ? "?" : "", joined, NULL);
}

void aws_sign(CURL *curl, const aws_login *login, const char *base_url, const char *path)
{
    const size_t path_size = strcspn(path, "?");
    g_autofree char *plain = g_strndup(path, path_size), *escaped = g_uri_escape_string(plain, "/", FALSE);
    g_autofree char *query = sorted_query(path + path_size + (path[path_size] == '?'));
    /* Amazon escapes the path that it gets, `*` included. So the escaped one is signed and the plain one
     * sent. */
    const bool escapes = curl_version_info(CURLVERSION_NOW)->version_num >= CURL_THAT_ESCAPES_PATHS;
    const char *prefix = strchr(strstr(base_url, "//") + 2, '/');
    g_autofree char *url = g_strconcat(base_url, escapes ? plain : escaped, query, NULL);
    g_autofree char *target = g_strconcat(prefix ? prefix : "", plain, query, NULL);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_REQUEST_TARGET, target);
    curl_easy_setopt(curl, CURLOPT_AWS_SIGV4, login->scope);
    curl_easy_setopt(curl, CURLOPT_USERNAME, login->key_id);
    curl_easy_setopt(curl, CURLOPT_PASSWORD, login->secret_key);
}
