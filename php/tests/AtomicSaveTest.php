<?php

declare(strict_types=1);

namespace Talario\Tests;

use Talario\ModelStore;
use Talario\NN\PReLU;
use Talario\Tests\Saved\StoreCase;

final class AtomicSaveTest extends StoreCase
{
    private const SAVER = __DIR__ . '/fixtures/resave.php';

    /**
     * @requires extension pcntl
     * @requires extension posix
     */
    public function testAKilledSaveLeavesAWholeModel(): void
    {
        [$status, $output] = self::php([self::SAVER, $this->dir]);
        self::assertSame(0, $status, $output);
        $counts = json_decode($output, true);
        self::assertSame(200, $counts['whole']);
        self::assertGreaterThan(10, $counts['interrupted']);
        self::assertGreaterThan(0, $counts['last']);
        ModelStore::save(new PReLU(), $this->dir);
        self::assertCount(3, $this->names());
    }

    public function testReadersSeeWholeModelsWhileTwoProcessesSave(): void
    {
        ModelStore::save(new PReLU(1, 0), $this->dir);
        $command = [
            PHP_BINARY,
            '-d',
            'extension=' . getenv('TALARIO_TEST_EXTENSION'),
            '-d',
            'auto_prepend_file=' . self::ROOT . '/php/autoload.php',
            self::SAVER,
            $this->dir,
            '150',
        ];
        $pipes = [];
        $savers = [proc_open($command, [], $pipes), proc_open($command, [], $pipes)];
        [$seen, $statuses] = [[], []];
        for ($round = 0; $savers !== []; $round++) {
            $model = ModelStore::load($this->dir, mmap: ($round % 2) === 0);
            $seen[(int) $model->init] = true;
            self::assertTrue($model->weight->eq($model->init)->all()->item());
            foreach (array_map(proc_get_status(...), $savers) as $index => $status) {
                if (!$status['running']) {
                    $statuses[] = $status['exitcode'];
                    unset($savers[$index]);
                }
            }
        }
        self::assertSame([0, 0], $statuses);
        self::assertGreaterThan(1, count($seen));
        self::assertCount(3, $this->names());
    }
}
