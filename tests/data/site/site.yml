- name: Site
  hosts: all
  gather_facts: false
  pre_tasks:
    - name: Reach
      ping:
  roles:
    - web
  tasks:
    - name: Greet {{ inventory_hostname }}
      debug: {msg: hello}
    - name: Loop
      debug: {msg: "{{ item }}"}
      loop: [a, b, c]
      when: item != "b"
    - name: Include
      include_tasks: included.yml
    - import_tasks: included.yml
    - name: Once
      command: /bin/true once
      run_once: true
    - name: Background
      command: sleep 0.2
      async: 30
      poll: 0
      when: inventory_hostname == "web1"
    - block:
        - name: Stumble
          fail:
      rescue:
        - name: Rescue
          set_fact: {rescued: true}
      always:
        - name: Always
          debug: {msg: always}
    - name: Shrug
      fail:
      ignore_errors: true
    - name: Skip
      debug: {msg: never}
      when: false
    - name: Base again
      include_role: {name: base}
    - meta: flush_handlers
    - name: Break
      fail:
      when: inventory_hostname == "web2"
    - debug: {msg: unnamed}
