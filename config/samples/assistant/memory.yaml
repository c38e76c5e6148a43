# The gateway binds @caller from the token, so no argument can reach another account's memories.
apiVersion: grantway.dev/v1alpha1
kind: McpServer
metadata:
  name: memory
spec:
  prefix: ""
  maxResultChars: 8000
  sql:
    tools:
    - name: memory_save
      description: Remember something for later conversations. It replaces what you saved under the same topic.
      inputSchema:
        type: object
        properties:
          topic: {type: string, maxLength: 100, pattern: '^[^\x00-\x1f]+$', description: "A few words, such as: preferred editor."}
          text: {type: string, maxLength: 4000, description: What to remember. An empty text forgets the topic.}
        required: [topic, text]
        additionalProperties: false
      statement: |
        DELETE FROM memories WHERE caller = @caller AND topic = :topic;

        SELECT fail('You have 1,000 memories. Forget one first, by saving an empty text under its topic.')
        WHERE (SELECT count(*) FROM memories WHERE caller = @caller) >= 1000 AND :text != '';

        INSERT INTO memories (caller, topic, text) SELECT @caller, :topic, :text WHERE :text != ''
        RETURNING topic, saved_at

    - name: memory_search
      description: Search your own memories, best match first. Without a query, list the newest.
      readOnly: true
      inputSchema:
        type: object
        properties:
          query: {type: string, minLength: 1, maxLength: 500, description: Plain words.}
          limit: {type: integer, minimum: 1, maximum: 50, default: 10}
        additionalProperties: false
      statement: |
        -- Ranked by the number of hits, each of which highlight() marks with one byte. BM25 weighs
        -- a word by how rare it is among everybody's memories, so its order would give theirs away.
        WITH found AS MATERIALIZED (
          SELECT id, octet_length(highlight(memory_index, 0, '*', '') || highlight(memory_index, 1, '*', ''))
                   - octet_length(memories.topic || memories.text) AS hits
          FROM memory_index(fts_any(:query)) CROSS JOIN memories ON id = memory_index.rowid WHERE caller = @caller
        )
        SELECT topic, text, saved_at FROM memories LEFT JOIN found USING (id)
        WHERE caller = @caller AND (:query IS NULL OR hits IS NOT NULL)
        ORDER BY hits DESC, id DESC LIMIT coalesce(:limit, 10)

    migrations:
    - |
      CREATE TABLE memories (
        id       INTEGER PRIMARY KEY,
        caller   TEXT NOT NULL,
        topic    TEXT NOT NULL COLLATE NOCASE,
        text     TEXT NOT NULL,
        saved_at TEXT NOT NULL DEFAULT (strftime('%FT%TZ')),
        UNIQUE (caller, topic)
      ) STRICT;

      CREATE VIRTUAL TABLE memory_index USING fts5(topic, text, content = memories, content_rowid = id, tokenize = porter);
      CREATE TRIGGER index_memory AFTER INSERT ON memories BEGIN
        INSERT INTO memory_index (rowid, topic, text) VALUES (new.id, new.topic, new.text);
      END;
      CREATE TRIGGER unindex_memory AFTER DELETE ON memories BEGIN
        INSERT INTO memory_index (memory_index, rowid, topic, text) VALUES ('delete', old.id, old.topic, old.text);
      END;
