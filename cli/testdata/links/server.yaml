# The gateway binds @owner and @caller from the grant and the token, so no
# argument can reach another owner's links or sign another agent's name.
apiVersion: grantway.dev/v1alpha1
kind: McpServer
metadata:
  name: links
spec:
  prefix: ""
  toolRules:
  - {match: shorten_link, permission: links_write}
  - {match: resolve_link, permission: links_read}
  - {match: link_stats, permission: stats_read}
  sql:
    migrations:
    - |
      CREATE TABLE links (
        owner      TEXT NOT NULL,
        code       TEXT NOT NULL,
        url        TEXT NOT NULL,
        created_by TEXT NOT NULL,
        created_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ', 'now')),
        visits     INTEGER NOT NULL DEFAULT 0,
        PRIMARY KEY (owner, code)
      ) STRICT;
      CREATE TRIGGER links_keep_their_url BEFORE UPDATE OF url ON links WHEN new.url != old.url
      BEGIN
        SELECT RAISE(ABORT, 'this code already leads to another URL');
      END;
    tools:
    - name: shorten_link
      description: Make a short code for a URL. Repeating a call with the same code and URL returns the same link.
      inputSchema:
        type: object
        properties:
          url:
            type: string
            description: An http or https URL.
            pattern: '^https?://[^\x00-\x20\x7f/?#]+[^\x00-\x20\x7f]*$'
            maxLength: 2048
          code:
            type: string
            description: The code to use. Default is a random one.
            pattern: '^[A-Za-z0-9_-]{1,32}$'
        required: [url]
        additionalProperties: false
      statement: |
        INSERT INTO links (owner, code, url, created_by)
        VALUES (@owner, coalesce(:code, lower(hex(randomblob(5)))), :url, @caller)
        ON CONFLICT (owner, code) DO UPDATE SET url = excluded.url
        RETURNING code, url, owner, created_by
    - name: resolve_link
      description: Return the URL that a code leads to, and count the visit. An unknown code gives no rows.
      inputSchema:
        type: object
        properties:
          code:
            type: string
            description: The link's code.
            pattern: '^[A-Za-z0-9_-]{1,32}$'
        required: [code]
        additionalProperties: false
      statement: |
        UPDATE links SET visits = visits + 1
        WHERE owner = @owner AND code = :code
        RETURNING code, url
    - name: link_stats
      description: List the 100 most visited links, or one link, with the agent that made each.
      readOnly: true
      inputSchema:
        type: object
        properties:
          code:
            type: string
            description: Only this link.
            pattern: '^[A-Za-z0-9_-]{1,32}$'
        additionalProperties: false
      statement: |
        SELECT code, url, visits, created_by, created_at FROM links
        WHERE owner = @owner AND (:code IS NULL OR code = :code)
        ORDER BY visits DESC, code
        LIMIT 100
