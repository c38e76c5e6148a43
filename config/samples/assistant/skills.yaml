# A skill is a procedure that the model reads when it needs it, and not in every prompt.
apiVersion: grantway.dev/v1alpha1
kind: McpServer
metadata:
  name: skills
spec:
  prefix: ""
  maxResultChars: 8000
  sql:
    tools:
    - name: skill_read
      description: Read the steps of a skill. Without a name, list the skills and when to use each.
      readOnly: true
      inputSchema:
        type: object
        properties:
          name: {type: string, maxLength: 100}
        additionalProperties: false
      statement: |
        SELECT fail('There is no such skill. There are: ' || (SELECT group_concat(name, ', ' ORDER BY name) FROM skills) || '.')
        WHERE :name NOT IN (SELECT name FROM skills);

        SELECT name, use_when, iif(name = :name, steps, NULL) AS steps FROM skills
        WHERE :name IS NULL OR name = :name ORDER BY name

    migrations:
    - |
      CREATE TABLE skills (name TEXT PRIMARY KEY, use_when TEXT NOT NULL, steps TEXT NOT NULL) STRICT;
      INSERT INTO skills VALUES
      ('incident-update', 'Customers or colleagues need to hear about an incident that is going on.',
      '1. Ask for what you lack: who is affected, since when, and what is being done.
      2. Start with the effect as a customer feels it. Name no cause that has not been confirmed.
      3. Give the workaround, if there is one.
      4. End with the time of the next update, in UTC. Keep the whole under 80 words.'),
      ('postmortem', 'An incident is over, and needs writing up.',
      '1. Sum it up in three sentences: what broke, for whom, and for how long.
      2. Give a timeline in UTC, from the change that set it off to full recovery.
      3. List the conditions that let it happen, and those that slowed its discovery. Name roles, never people.
      4. Give each action one owner and a date. Leave out any that amounts to being more careful.'),
      ('code-review', 'You are asked to review a change.',
      '1. Read the description, and say in one sentence what the change is meant to do.
      2. Check that a test would fail without it.
      3. Look for what is hard to undo: migrations, deleted data, public names and new permissions.
      4. Put what must change first, each with a case that goes wrong. Mark the rest as optional.'),
      ('handover', 'A shift on call is ending.',
      '1. List the open incidents, each with its next step.
      2. List the silenced alerts, each with the time when its silence ends.
      3. List the risky changes that are planned for the coming week.
      4. Ask the next engineer to confirm that a test page reaches them.');
