// Both stages of every pass. The renderer defines the stage, and one of the passes:
// SOLID, ACTOR, CUTOUT, SHADOW, GROUND, SKYLINE or SKY.

#ifdef VERTEX
uniform mat4 view;   // from the mesh's own frame to clip space
uniform vec3 sun;    // in the mesh's own frame
uniform vec3 ambient;
uniform vec2 origin; // of the mesh on the map
in vec3 position, place, tint, normal;
out vec2 uv, ahead;
out vec3 lit, albedo;
flat out float layer;

void main() {
    gl_Position = view * vec4(position, 1.0);
    uv = place.xy;
    layer = place.z;
    albedo = tint;
    lit = tint * (ambient * (0.85 + 0.15 * normal.z) + max(dot(normal, sun), 0.0));
    ahead = gl_Position.xw;
#ifdef GROUND
    uv = (position.xy + origin) / 10.0;
#endif
    // The backdrop lies behind everything else, even behind a road that runs downhill.
#if defined(GROUND)
    gl_Position.z = gl_Position.w * 0.999998 - 0.00001;
#elif defined(SKYLINE) || defined(SKY)
    gl_Position.z = gl_Position.w * 0.999999;
#endif
}
#else
uniform sampler2DArray surfaces;
uniform vec3 haze;
uniform float visibility, headlights;
in vec2 uv, ahead;
in vec3 lit, albedo;
flat in float layer;
out vec4 colour; // alpha is 0 on an actor and 1 elsewhere

void main() {
    vec4 texel = texture(surfaces, vec3(uv, layer));
#if defined(CUTOUT) || defined(SKYLINE)
    if (texel.a < 0.5) discard;
#endif
#if defined(SHADOW)
    colour = vec4(0.0, 0.0, 0.0, texel.a * albedo.x * visibility / (visibility + ahead.y));
#elif defined(SKYLINE) || defined(SKY)
    colour = vec4(texel.rgb * albedo, 1.0);
#else
    float beam = headlights * max(1.0 - abs(ahead.x) / (0.5 * ahead.y + 1.5), 0.0) * 18.0 / (18.0 + ahead.y);
    vec3 surface = texel.rgb * (lit + albedo * beam);
#ifndef CUTOUT
    surface += texel.rgb * albedo * texel.a * 1.5 * headlights;
#endif
    colour = vec4(mix(surface, haze, ahead.y / (ahead.y + visibility)), 1.0);
#ifdef ACTOR
    colour.a = 0.0;
#endif
#endif
}
#endif
