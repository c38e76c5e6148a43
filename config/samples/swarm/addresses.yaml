# To add networks of your own, append a migration that inserts them.
apiVersion: grantway.dev/v1alpha1
kind: McpServer
metadata:
  name: addresses
spec:
  prefix: ""
  access: Public
  sql:
    tools:
    - name: ip_lookup
      description: >-
        Say what an IP address is for, by the narrowest range that holds it. It sends nothing to the address.
        globally_reachable is null where that depends on more than the range.
      readOnly: true
      inputSchema:
        type: object
        properties:
          ip: {type: string, maxLength: 64, description: "An IPv4 or IPv6 address, such as 192.0.2.1 or 2001:db8::1."}
        required: [ip]
        additionalProperties: false
      statement: |
        SELECT :ip AS ip, network, purpose, rfc, globally_reachable FROM ranges
        WHERE inet_contains(network, :ip)
        ORDER BY bits DESC LIMIT 1

    migrations:
    - |
      CREATE TABLE ranges (
        network            TEXT PRIMARY KEY,
        purpose            TEXT NOT NULL,
        rfc                INTEGER,
        globally_reachable BOOLEAN,
        bits               INTEGER AS (substr(network, instr(network, '/') + 1))
      );

      -- From IANA's IPv4 and IPv6 Special-Purpose Address Registries, as of July 2026.
      INSERT INTO ranges VALUES
        ('0.0.0.0/8',          'This network',                         791, FALSE),
        ('0.0.0.0/32',         'This host on this network',           1122, FALSE),
        ('10.0.0.0/8',         'Private use',                         1918, FALSE),
        ('100.64.0.0/10',      'Shared address space',                6598, FALSE),
        ('127.0.0.0/8',        'Loopback',                            1122, FALSE),
        ('169.254.0.0/16',     'Link local',                          3927, FALSE),
        ('172.16.0.0/12',      'Private use',                         1918, FALSE),
        ('192.0.0.0/24',       'IETF protocol assignments',           6890, FALSE),
        ('192.0.0.0/29',       'IPv4 service continuity',             7335, FALSE),
        ('192.0.0.8/32',       'Dummy address',                       7600, FALSE),
        ('192.0.0.9/32',       'Port Control Protocol anycast',       7723, TRUE),
        ('192.0.0.10/32',      'TURN anycast',                        8155, TRUE),
        ('192.0.0.170/32',     'NAT64/DNS64 discovery',               8880, FALSE),
        ('192.0.0.171/32',     'NAT64/DNS64 discovery',               8880, FALSE),
        ('192.0.2.0/24',       'Documentation (TEST-NET-1)',          5737, FALSE),
        ('192.31.196.0/24',    'AS112',                               7535, TRUE),
        ('192.52.193.0/24',    'Automatic multicast tunneling',       7450, TRUE),
        ('192.88.99.0/24',     '6to4 relay anycast (deprecated)',     7526, NULL),
        ('192.88.99.2/32',     '6a44 relay anycast',                  6751, FALSE),
        ('192.168.0.0/16',     'Private use',                         1918, FALSE),
        ('192.175.48.0/24',    'AS112 direct delegation',             7534, TRUE),
        ('198.18.0.0/15',      'Benchmarking',                        2544, FALSE),
        ('198.51.100.0/24',    'Documentation (TEST-NET-2)',          5737, FALSE),
        ('203.0.113.0/24',     'Documentation (TEST-NET-3)',          5737, FALSE),
        ('240.0.0.0/4',        'Reserved',                            1112, FALSE),
        ('255.255.255.255/32', 'Limited broadcast',                    919, FALSE),
        ('::/128',             'Unspecified address',                 4291, FALSE),
        ('::1/128',            'Loopback',                            4291, FALSE),
        ('::ffff:0:0/96',      'IPv4-mapped address',                 4291, FALSE),
        ('64:ff9b::/96',       'IPv4-IPv6 translation',               6052, TRUE),
        ('64:ff9b:1::/48',     'Local IPv4-IPv6 translation',         8215, FALSE),
        ('100::/64',           'Discard only',                        6666, FALSE),
        ('100:0:0:1::/64',     'Dummy prefix',                        9780, FALSE),
        ('2001::/23',          'IETF protocol assignments',           2928, FALSE),
        ('2001::/32',          'Teredo',                              4380, NULL),
        ('2001:1::1/128',      'Port Control Protocol anycast',       7723, TRUE),
        ('2001:1::2/128',      'TURN anycast',                        8155, TRUE),
        ('2001:1::3/128',      'DNS-SD service registration anycast', 9665, TRUE),
        ('2001:2::/48',        'Benchmarking',                        5180, FALSE),
        ('2001:3::/32',        'Automatic multicast tunneling',       7450, TRUE),
        ('2001:4:112::/48',    'AS112',                               7535, TRUE),
        ('2001:10::/28',       'ORCHID (deprecated)',                 4843, NULL),
        ('2001:20::/28',       'ORCHIDv2',                            7343, TRUE),
        ('2001:30::/28',       'Drone remote ID entity tags',         9374, TRUE),
        ('2001:db8::/32',      'Documentation',                       3849, FALSE),
        ('2002::/16',          '6to4',                                3056, NULL),
        ('2620:4f:8000::/48',  'AS112 direct delegation',             7534, TRUE),
        ('3fff::/20',          'Documentation',                       9637, FALSE),
        ('5f00::/16',          'Segment routing (SRv6) SIDs',         9602, FALSE),
        ('fc00::/7',           'Unique local',                        4193, FALSE),
        ('fe80::/10',          'Link local',                          4291, FALSE);

      -- The rest of the address space, so that every address has an answer.
      INSERT INTO ranges VALUES
        ('0.0.0.0/0',          'Ordinary unicast',                     791, TRUE),
        ('224.0.0.0/4',        'Multicast',                           5771, NULL),
        ('::/0',               'Reserved by the IETF',                4291, FALSE),
        ('2000::/3',           'Ordinary unicast',                    4291, TRUE),
        ('ff00::/8',           'Multicast',                           4291, NULL);
