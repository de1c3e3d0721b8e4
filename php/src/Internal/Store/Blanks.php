<?php

declare(strict_types=1);

namespace Talario\Internal\Store;

use Closure;
use Talario\Exception\ArgumentException;
use Talario\Tensor;
use WeakMap;

/**
 * The tensors that layers make while a model is loaded. They are about to be replaced, so they are not initialised, and
 * their sizes come from a file, so they are limited by the size of its weights.
 *
 * @internal
 */
final class Blanks
{
    /** A constructor may make tensors that were then tied or replaced, and so are not in the file. */
    private const SLACK = 16;
    private const SPARE_ELEMENTS = 1 << 24;

    /** What a tensor costs at least, so that their number is limited too. */
    private const LEAST_ELEMENTS = 1024;

    private static ?self $current = null;

    /** @var WeakMap<Tensor, true> */
    private WeakMap $made;

    private int|float $elementsLeft = self::SPARE_ELEMENTS;

    /** @param array<array-key, Tensor> $saved */
    public function __construct(array $saved)
    {
        $this->made = new WeakMap();
        foreach ($saved as $tensor) {
            $this->elementsLeft += self::SLACK * max(self::LEAST_ELEMENTS, $tensor->numel());
        }
    }

    /**
     * @template T
     * @param Closure(): T $construct
     * @return T
     */
    public function during(Closure $construct): mixed
    {
        [$outer, self::$current] = [self::$current, $this];
        try {
            return $construct();
        } finally {
            self::$current = $outer;
        }
    }

    /**
     * Makes a layer's tensor, which is a blank if a model is being loaded.
     *
     * @param list<int> $shape
     * @param Closure(): Tensor $make
     */
    public static function make(array $shape, Closure $make): Tensor
    {
        $blanks = self::$current;
        if ($blanks === null) {
            return $make();
        }
        $blanks->elementsLeft -= max(self::LEAST_ELEMENTS, array_product($shape));
        if ($blanks->elementsLeft < 0) {
            throw new ArgumentException('its arguments describe far larger layers than its weights fill');
        }
        $tensor = $make();
        $blanks->made[$tensor] = true;
        return $tensor;
    }

    public static function has(Tensor $tensor): bool
    {
        return self::$current?->made->offsetExists($tensor) ?? false;
    }
}
