%YAML 1.2
--- !<tag:barectf.org,2020/3/config>
trace:
  type:
    $include: [stdint.yaml, stdreal.yaml]
    native-byte-order: little-endian
    $field-type-aliases:
      task:
        class: unsigned-enumeration
        size: 8
        mappings: {idle: [0], sensor: [1], control: [2], logger: [3]}
      irq:
        class: unsigned-enumeration
        size: 8
        mappings: {timer: [15], flash: [20]}
    clock-types:
      default: {frequency: 1000000, $c-type: uint64_t}
    data-stream-types:
      default:
        $is-default: true
        $default-clock-type-name: default
        event-record-types:
          task_run:
            payload-field-type: {class: structure, members: [task: task]}
          task_ready:
            payload-field-type: {class: structure, members: [task: task]}
          isr_in:
            payload-field-type: {class: structure, members: [irq: irq]}
          isr_out:
            payload-field-type: {class: structure, members: [irq: irq]}
          adc:
            payload-field-type: {class: structure, members: [channel: uint8, volts: float]}
          flash_write:
            payload-field-type: {class: structure, members: [page: uint16]}
          flash_done:
            payload-field-type: {class: structure, members: [page: uint16]}
