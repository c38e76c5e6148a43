# The handbook of an imaginary company. To add your own articles, append a migration that inserts them.
apiVersion: grantway.dev/v1alpha1
kind: McpServer
metadata:
  name: handbook
spec:
  prefix: ""
  cost: 1
  maxResultChars: 8000
  sql:
    tools:
    - name: kb_search
      description: Search the company's handbook, and get whole articles, best match first.
      readOnly: true
      inputSchema:
        type: object
        properties:
          query: {type: string, minLength: 1, maxLength: 500, description: "A question, or plain words."}
          limit: {type: integer, minimum: 1, maximum: 20, default: 3}
        required: [query]
        additionalProperties: false
      statement: |
        -- BM25, where a word in the title counts five times. FTS5 gives the best match the lowest number.
        SELECT title, body, round(-bm25(articles, 5, 1), 2) AS score FROM articles(fts_any(:query))
        ORDER BY bm25(articles, 5, 1) LIMIT coalesce(:limit, 3)

    migrations:
    - |
      CREATE VIRTUAL TABLE articles USING fts5(title, body, tokenize = porter);
      INSERT INTO articles VALUES
      ('Deploying to production',
       'Every merge to main goes to staging. Promote it from the release page, Monday to Thursday between 08:00 and 16:00 UTC. It reaches 5% of traffic for 15 minutes, and then the rest. Stay until it is done. A deploy on a Friday needs the consent of the engineer on call.'),
      ('Rolling back a release',
       'If errors rise after a deploy, roll back first and investigate afterwards; it needs nobody''s approval. Choose the last good version on the release page, which keeps ten. A rollback takes about three minutes, and does not undo database migrations. Then revert the commit, so that the next release does not bring it back.'),
      ('Database migrations',
       'A migration must work with the version before it as well as its own. To rename a column, add the new one, write to both, copy the rows in batches, and drop the old one a release later. Any change to a table of over a million rows needs a review by the data team.'),
      ('Declaring an incident',
       'Anyone may declare an incident, and a false alarm is never held against them. Severity 1 means that customers can''t work or their data is at risk: page the engineer on call, and post an update every 30 minutes. Severity 2 has a workaround, and is updated every two hours. Both get a postmortem within five working days.'),
      ('Being on call',
       'A shift lasts a week, and changes on Tuesday at 10:00 UTC. Acknowledge a page within ten minutes, or it goes to the second engineer. After a page at night, take the next morning off. To swap a shift, agree it with a colleague and change the rota yourself.'),
      ('Backups and restores',
       'Databases are backed up every night, and their logs every five minutes, so they can be restored to any moment of the last 35 days. Always restore into a new instance, never over the live one. The data team rehearses a restore on the first Wednesday of each month.'),
      ('A leaked password, key or token',
       'Revoke the secret at once, even if it was visible for only a minute; deleting the message or commit is not enough. Issue a new one from the vault. Then tell the security team where it appeared and for how long, so that they can check its use.'),
      ('Access to production',
       'Nobody has standing access to production. Request a role in the access portal, with a reason, and a colleague approves it for up to four hours. During an incident, the engineer on call may approve their own request. Never copy customer data to a laptop.'),
      ('A lost or stolen laptop',
       'Tell the service desk at once, at any hour. They lock the laptop and end its sessions. Report a theft to the police, and keep the reference number for the insurer. A replacement is sent within two working days, and you are not charged for it.'),
      ('Code review',
       'Every change needs one approval from someone who did not write it. Answer a request for review within a working day. Keep a change under about 400 lines, and move refactoring into a change of its own. Changes to sign-in or payments also need the security team.'),
      ('Holidays and sick leave',
       'You have 28 days of paid holiday (vacation) a year, and can carry five into the next. Book time off in the calendar two weeks ahead, and swap any shift that it covers. If you are sick, tell your manager that morning; a doctor''s note is needed from the fourth day.'),
      ('Expenses and travel',
       'Spend up to 100 euros on books, software or equipment without asking. Above that, and for all travel, ask your manager first. Take the train for trips of under five hours. Submit receipts within 30 days, and you are reimbursed with the next salary.'),
      ('Visitors and guest Wi-Fi',
       'Visitors sign in at reception, wear a badge, and stay with their host. Reception hands out a code for the guest Wi-Fi, which lasts a day and reaches only the internet. The office is open from 08:00 to 18:00 on working days.');
