<?php

declare(strict_types=1);

namespace Talario\Tests\Loading;

use ArrayObject;
use Talario\Engine;
use Talario\Tensor;
use Talario\Tests\TestCase;

abstract class LoadingCase extends TestCase
{
    protected const IMAGES = __DIR__ . '/../fixtures/published/images';

    protected string $dir;

    protected function setUp(): void
    {
        parent::setUp();
        $this->dir = sys_get_temp_dir() . '/talario-loading-' . bin2hex(random_bytes(8));
        mkdir($this->dir);
    }

    protected function tearDown(): void
    {
        exec('rm -rf ' . escapeshellarg($this->dir));
        Engine::setDefaultDevice('cpu');
    }

    /** A batch, or all of a loader's, with arrays in place of tensors. */
    protected static function plain(mixed $value): mixed
    {
        return match (true) {
            $value instanceof Tensor => $value->toArray(),
            is_iterable($value) => array_map(self::plain(...), iterator_to_array($value)),
            default => $value,
        };
    }

    /** A dataset that draws noise for each sample that is read, and notes which were. */
    protected static function noisy(int $count): ArrayObject
    {
        return new class(range(0, $count - 1)) extends ArrayObject {
            public array $read = [];

            public function offsetGet(mixed $key): mixed
            {
                $this->read[] = $key;
                return [Tensor::randn([2])->add($key % 2), $key % 2];
            }
        };
    }
}
