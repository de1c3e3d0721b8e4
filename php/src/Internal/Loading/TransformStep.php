<?php

declare(strict_types=1);

namespace Talario\Internal\Loading;

/**
 * One transform, as the extension takes it.
 *
 * @internal
 */
final class TransformStep
{
    /**
     * @param string $name of a variant in talario-io's `transform.rs`
     * @param array<string, mixed> $settings its fields
     * @param list<int>|null|false $size the height and width of the result: null if they stay, and false if they change
     *     in a way that depends on the image
     */
    public function __construct(
        public readonly string $name,
        public readonly array $settings,
        public readonly bool $isRandom = false,
        public readonly array|null|false $size = null,
    ) {}
}
