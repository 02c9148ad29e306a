#version 450
#extension GL_EXT_buffer_reference : require
layout(buffer_reference) buffer Node;
layout(buffer_reference, std430) buffer Node { Node next; int value; };
layout(binding = 0) buffer Data { Node head; int sum; };
void main() {
    Node at = head;
    for (int i = 0; i < 3; i++) {
        sum += at.value;
        at = at.next;
    }
}
