/* The parser's position, shared by the grammars of operators, operands and measures. */
#pragma once

#include "mapping/lang/build.h"
#include "mapping/lang/lexer.h"

typedef struct parser {
    compiler *c;
    token next;
    const char *taken_end; /* of the last token taken */
} parser;

token parser_take(parser *p);
/* Takes the next token if it is this word or symbol. */
bool parser_accept(parser *p, const char *spelling);
ts_status parser_expect(parser *p, const char *spelling);
void parser_describe_unexpected(parser *p, const char *expected);
#define parser_unexpected(p, expected) (parser_describe_unexpected((p), (expected)), TS_ERR_CONFIG)
/* The source from `start` to the end of the last token taken. */
str parser_since(const parser *p, str start);

/* Runs `rule` on the whole of `text`, which becomes the compiler's source meanwhile. */
ts_status parser_run(compiler *c, str text, ts_status (*rule)(parser *p, void *result), void *result);

ts_status parse_nested(parser *p, term *out);
/* Appends expressions with commas between them to an array of terms, and takes the ")" after them. */
ts_status parse_list(parser *p, GArray *terms);
ts_status parse_operand(parser *p, term *out);
/* Whether the word, with "(" after it, belongs to expressions rather than to measures. */
bool is_expression_call(token word);

static inline GArray *term_array_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(term));
}

static inline term *term_array_data(const GArray *terms)
{
    return (term *)(void *)terms->data;
}
