#version 450
#extension GL_EXT_nonuniform_qualifier : require
layout(binding = 0) uniform sampler2D textures[];
layout(input_attachment_index = 0, binding = 1) uniform subpassInput under;
layout(location = 0) flat in uint material;
layout(location = 0) out mediump vec4 colour;
void main() {
    mediump vec4 top = texelFetch(textures[nonuniformEXT(material)], ivec2(gl_FragCoord.xy), 0);
    colour = mix(subpassLoad(under), top, top.a);
}
