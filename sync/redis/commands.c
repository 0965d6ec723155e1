/* Builds commands straight into the form in which they are sent. */
#include "sync/redis/commands.h"

/* CRC-16/XMODEM, as the cluster specification has it. */
static unsigned crc16(str s)
{
    uint16_t crc = 0;
    for (size_t i = 0; i < s.size; i++) {
        unsigned top = crc >> 8 ^ (uint8_t)s.data[i];
        top ^= top >> 4; /* eight steps at once, for the polynomial x^16 + x^12 + x^5 + 1 */
        crc = (uint16_t)(crc << 8 ^ top << 12 ^ top << 5 ^ top);
    }
    return crc;
}

unsigned key_slot(const char *key)
{
    const char *open = strchr(key, '{');
    const char *close = open ? strchr(open, '}') : NULL;
    const bool has_tag = close && close > open + 1;
    return crc16(has_tag ? (str){open + 1, (size_t)(close - open - 1)} : str_of(key)) % SLOT_COUNT;
}

void redis_arg(redis_commands *q, str argument)
{
    command *last = &q->list.items[q->list.count - 1];
    resp_add_string(&q->wire, argument);
    last->argument_count++;
    last->end = q->wire.size;
}

void redis_arg_text(redis_commands *q, const char *argument)
{
    redis_arg(q, str_of(argument));
}

void redis_arg_number(redis_commands *q, int64_t argument)
{
    char text[DECIMAL_MAX_BYTES];
    redis_arg(q, resp_decimal(text, argument));
}

static void add_key(redis_commands *q, const char *key)
{
    command *last = &q->list.items[q->list.count - 1];
    last->key_start = last->end;
    redis_arg_text(q, key);
}

size_t redis_keyless(redis_commands *q, const char *name, const char *near_key)
{
    *VECTOR_PUSH(&q->list) = (command){.start = q->wire.size, .slot = key_slot(near_key)};
    redis_arg_text(q, name);
    return q->list.count - 1;
}

size_t redis_command(redis_commands *q, const char *name, const char *key)
{
    const size_t index = redis_keyless(q, name, key);
    add_key(q, key);
    return index;
}

/* EVAL rather than EVALSHA: the scripts are short, and a restart or failover cannot lose them. */
size_t redis_script(redis_commands *q, const char *body, const char *key)
{
    g_autofree char *script = g_strconcat(EVEN_WHEN_FULL, body, NULL);
    const size_t index = redis_keyless(q, "EVAL", key);
    redis_arg_text(q, script);
    redis_arg_number(q, 1);
    add_key(q, key);
    return index;
}

const redisReply *redis_reply(const redis_commands *q, size_t index)
{
    return q->list.items[index].reply;
}

void commands_put(const redis_commands *q, const command *c, redis_node *node)
{
    node_put_header(node, c->argument_count);
    node_put(node, commands_wire(q, c->start, c->end));
}

void redis_commands_clear(redis_commands *q)
{
    q->wire.size = 0;
    q->list.count = 0;
}

void redis_commands_free(redis_commands *q)
{
    buffer_free(&q->wire);
    g_free(q->list.items);
    *q = (redis_commands){0};
}
