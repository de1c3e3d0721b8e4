<?php

declare(strict_types=1);

namespace Talario\Tests\Laravel;

use App\Journal;
use App\StateProbe;
use Illuminate\Support\Facades\Bus;
use Illuminate\Support\Facades\Event;
use Illuminate\Support\Facades\Queue;
use Talario\Engine;
use Talario\Precision;
use Talario\Tensor;

final class ResetTest extends LaravelCase
{
    protected function tearDown(): void
    {
        Engine::reset();
        parent::tearDown();
    }

    private static function drawsOfTheProbesSeed(): array
    {
        Engine::manualSeed(5);
        return Tensor::rand([2])->toArray();
    }

    /** @group redis */
    public function testAWorkersNextJobStartsClean(): void
    {
        $this->startRedis();
        Bus::dispatch(new StateProbe());
        Bus::dispatch(new StateProbe());
        $this->work();
        [$first, $second] = Journal::read('state');
        self::assertNotSame('Fast', $first[0]);
        self::assertSame($first[0], $second[0]);
        self::assertNotSame(self::drawsOfTheProbesSeed(), $second[1]);
    }

    public function testASyncJobSharesTheStateOfItsRequest(): void
    {
        Engine::setPrecision(Precision::Fast);
        Engine::manualSeed(5);
        Queue::connection('sync')->push(new StateProbe());
        self::assertCount(1, Journal::read('jobs'));
        self::assertSame([['Fast', self::drawsOfTheProbesSeed()]], Journal::read('state'));
        self::assertSame(Precision::Fast, Engine::precision());
    }

    public function testOctanesRequestsTasksAndTicksStartClean(): void
    {
        foreach (['RequestReceived', 'TaskReceived', 'TickReceived'] as $event) {
            Engine::setPrecision(Precision::Fast);
            Event::dispatch("Laravel\\Octane\\Events\\{$event}", [(object) []]);
            self::assertNotSame(Precision::Fast, Engine::precision(), $event);
        }
    }
}
