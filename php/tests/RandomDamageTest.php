<?php

declare(strict_types=1);

namespace Talario\Tests;

use Random\Engine\Mt19937;
use Random\Randomizer;
use Talario\Exception\FileException;
use Talario\ModelStore;
use Talario\NN;
use Talario\Tests\Saved\Bag;
use Talario\Tests\Saved\StoreCase;

/** Saved models with seeded, random changes. */
final class RandomDamageTest extends StoreCase
{
    private const ODD_VALUES = [
        null,
        true,
        -1,
        0,
        1,
        3,
        40_000,
        2_000_000_000,
        PHP_INT_MAX,
        1.5,
        '',
        'x',
        '0.weight',
        [],
        [[]],
        [1, 2],
        ['object' => 0],
        ['object' => 2],
        ['tensor' => 'x'],
        ['float' => 'NAN'],
        ['floats' => 'AA=='],
        ['map' => 1],
        ['pairs' => [[[]], [1]]],
        ['dtype' => 'x'],
        NN\Linear::class,
        NN\Module::class,
        NN\Sequential::class,
    ];

    public function testChangedBytesAreAlwaysNoticed(): void
    {
        $random = new Randomizer(new Mt19937(1));
        $packed = ModelStore::toString(self::model());
        ModelStore::save(self::model(), $this->dir);
        foreach (["{$this->dir}/talario-model.json", $this->weights()] as $path) {
            $bytes = file_get_contents($path);
            for ($round = 0; $round < 300; $round++) {
                file_put_contents($path, self::damaged($bytes, $random));
                $this->assertRefused($this->dir);
                $damaged = self::damaged($packed, $random);
                self::assertThrows(FileException::class, 'a string', static fn() => ModelStore::fromString($damaged));
            }
            file_put_contents($path, $bytes);
        }
    }

    /** With checksums that fit, as a hostile file would have. */
    public function testChangedContentsLoadOrThrowAFileException(): void
    {
        $random = new Randomizer(new Mt19937(2));
        ModelStore::save(self::model(), $this->dir);
        [$metadata, $weights] = [$this->metadata(), file_get_contents($this->weights())];
        $length = unpack('P', $weights)[1];
        $framed = static fn(array $json): string => pack('P', strlen(json_encode($json))) . json_encode($json);
        $outcomes = ['loaded' => 0, 'refused' => 0];
        for ($round = 0; $round < 1500; $round++) {
            [$changed, $bytes] = [self::mutated($metadata, $random), $weights];
            if (($round % 4) === 0) {
                $header = self::mutated(json_decode(substr($weights, 8, $length), true), $random);
                $bytes = $framed($header) . substr($weights, 8 + $length);
                $changed = ['weights' => ['hash' => hash('xxh128', $bytes), 'bytes' => strlen($bytes)]] + $metadata;
                file_put_contents("{$this->dir}/talario-{$changed['weights']['hash']}.safetensors", $bytes);
            }
            $this->rewrite($changed);
            $packed = "\x89TALARIO\0" . $framed(['checksum' => null] + $changed) . $bytes;
            foreach ([fn() => ModelStore::load($this->dir), static fn() => ModelStore::fromString($packed)] as $load) {
                try {
                    $load();
                    $outcomes['loaded']++;
                } catch (FileException) {
                    $outcomes['refused']++;
                }
            }
        }
        self::assertGreaterThan(30, min($outcomes));
    }

    private static function model(): Bag
    {
        $layers = new NN\Sequential(
            new NN\Conv2d(1, 2, [2, 1]),
            new NN\BatchNorm2d(2),
            new NN\LSTM(2, 2),
            new NN\TransformerEncoder(new NN\TransformerEncoderLayer(2, 1, 2), 1),
        );
        return new Bag([$layers, "\xff" => array_fill(0, 9, 0.5)]);
    }

    /** Cut short, or with one byte that is not white space made another such. */
    private static function damaged(string $bytes, Randomizer $random): string
    {
        $at = $random->getInt(0, strlen($bytes) - 2);
        $byte = chr($random->getInt(33, 255));
        return $byte === $bytes[$at] || $random->getInt(0, 3) === 0
            ? substr($bytes, 0, $at)
            : substr_replace($bytes, $byte, $at, 1);
    }

    /** With one value, usually a deep one, removed or replaced. */
    private static function mutated(array $node, Randomizer $random): array
    {
        $favourite = $random->getInt(0, 4) === 0 ? [] : array_intersect_key($node, ['objects' => 1, 'data' => 1]);
        $key = $random->pickArrayKeys($favourite === [] ? $node : $favourite, 1)[0];
        if (is_array($node[$key]) && $node[$key] !== [] && $random->getInt(0, 9) > 0) {
            $node[$key] = self::mutated($node[$key], $random);
        } elseif ($random->getInt(0, 7) === 0) {
            unset($node[$key]);
        } else {
            $node[$key] = self::ODD_VALUES[$random->getInt(0, count(self::ODD_VALUES) - 1)];
        }
        return $node;
    }
}
